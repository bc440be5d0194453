// Launches a problem. The manifest gives the block, tile and shared memory, so nothing here knows a
// launch shape.
#include <algorithm>
#include <cubinet/reference.hpp>
#include <tuple>

#include "host/problems.h"
#include "host/routes.h"
#include "host/tensor_maps.h"
#include "reference.cubinet.h"

namespace cubinet::reference {
namespace {

using std::int64_t;

// The kernels that use TMA take a map of each operand, and then the problem.
template <typename Problem>
void launch_with_maps(const Bundle& bundle, const Kernel& kernel, const Launch& how,
                      const Problem& problem) {
  std::apply(
      [&](const auto&... tensors) {
        kernel.launch(how, bundle.tensor_map(tensors, how.get()->stream)..., problem);
      },
      tensors_of(problem));
}

// One persistent block for each multiprocessor, unless the tiles are fewer.
int64_t persistent_blocks(const Gemm& gemm, const cubinet_dim3& tile, int multiprocessors) {
  const int64_t in_batch = int64_t{(gemm.n - 1) / tile.x + 1} * ((gemm.m - 1) / tile.y + 1);
  return std::min<int64_t>(in_batch * gemm.batch, multiprocessors);
}

}  // namespace

Kernels::Kernels() : Kernels(Bundle(reference_cubinet)) {}
Kernels::Kernels(Bundle bundle) : routes_(std::make_shared<Routes>(std::move(bundle))) {}

void Kernels::launch(const Gemm& gemm, Stream stream) const {
  const Route route = routes_->of(gemm);
  if (is_empty(gemm)) return;
  check_memory(gemm);
  const auto [kernel, takes_tensor_maps, multiprocessors] = routes_->choose(route, stream);
  const cubinet_dim3& tile = kernel.load(stream).tile;
  if (takes_tensor_maps) {
    launch_with_maps(bundle(), kernel,
                     Launch(stream).grid(persistent_blocks(gemm, tile, multiprocessors)), gemm);
    return;
  }

  // One launch, unless the rows or the batches are more than a grid holds.
  const int rows = most_blocks * static_cast<int>(tile.y);
  for (int64_t batch = 0; batch < gemm.batch; batch += most_blocks) {
    for (int64_t row = 0; row < gemm.m; row += rows) {
      const Gemm part = part_of(gemm, row, rows, batch, most_blocks);
      kernel.launch(Launch(stream).work({part.n, part.m, part.batch}), part);
    }
  }
}

void Kernels::launch(const Attention& attention, Stream stream) const {
  const Route route = routes_->of(attention);
  if (is_empty(attention)) return;
  check_memory(attention);
  const Chosen chosen = routes_->choose(route, stream);
  const Launch how = Launch(stream).work({attention.queries, attention.heads, attention.batch});
  if (chosen.takes_tensor_maps)
    launch_with_maps(bundle(), chosen.kernel, how, with_defaults(attention));
  else
    chosen.kernel.launch(how, with_defaults(attention));
}

const cubinet_choice& Kernels::load(const Gemm& gemm, Stream stream) const {
  return routes_->choose(routes_->of(gemm), stream).kernel.load(stream);
}

const cubinet_choice& Kernels::load(const Attention& attention, Stream stream) const {
  return routes_->choose(routes_->of(attention), stream).kernel.load(stream);
}

Prediction Kernels::predict(const Gemm& gemm, const cubinet_gpu& gpu) const {
  return Routes::predict(routes_->of(gemm), gpu);
}

Prediction Kernels::predict(const Attention& attention, const cubinet_gpu& gpu) const {
  return Routes::predict(routes_->of(attention), gpu);
}

const Bundle& Kernels::bundle() const noexcept { return routes_->bundle(); }

}  // namespace cubinet::reference
