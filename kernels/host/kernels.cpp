// Picks the module for a problem. The loader picks the variant and image, and the manifest gives
// the block, tile and shared memory, so nothing here knows a GPU generation or a launch shape.
#include <cubinet/reference.hpp>
#include <map>
#include <optional>
#include <string_view>

#include "host/problems.h"
#include "reference.cubinet.h"

namespace cubinet::reference {
namespace {

// The kernels that could serve one problem.
struct Route {
  std::optional<Kernel> tensor;
  Kernel portable;
  bool suits_tensor = true;
  bool needs_fp8 = false;
};

constexpr const char* no_fp8 =
    "this GPU has no FP8: E4M3 inputs need compute capability 8.9 or later\n"
    "  help: convert them to f16 or bf16";

std::optional<Kernel> find(const Bundle& bundle, const std::string& module,
                           std::string_view ending) {
  for (const Kernel& kernel : bundle.kernels()) {
    const std::string_view name = kernel.name();
    if (kernel.module_name() == module && name.substr(0, name.find('<')).ends_with(ending))
      return kernel;
  }
  return std::nullopt;
}

Route find_route(const Bundle& bundle, const std::string& family, const char* type,
                 std::string_view ending = "") {
  const std::optional<Kernel> portable = find(bundle, family + "_portable", ending);
  if (!portable)
    throw std::invalid_argument(std::string("bundle `") + bundle.name() + "` has no module `" +
                                family +
                                "_portable`\n  help: open this release's reference.cubinet");
  return {find(bundle, family + "_" + type, ending), *portable};
}

// `ask` gives the loader's status for a kernel. Any failure but a declared gap is left for the
// caller to meet, since a slower kernel would hide it. Null means that the GPU lacks FP8.
template <typename Ask>
const Kernel* choose(const Route& route, Ask ask) {
  if (!route.tensor || (!route.suits_tensor && !route.needs_fp8)) return &route.portable;
  if (ask(*route.tensor) == CUBINET_ERROR_DECLARED_GAP)
    return route.needs_fp8 ? nullptr : &route.portable;
  return route.suits_tensor ? &*route.tensor : &route.portable;
}

Kernel choose_for(const Route& route, Stream stream) {
  const Kernel* kernel = choose(route, [&](const Kernel& candidate) {
    return cubinet_kernel_load(candidate.get(), stream, nullptr);
  });
  if (!kernel) throw Unsupported(no_fp8);
  return *kernel;
}

Prediction predict_for(const Route& route, const cubinet_gpu& gpu) {
  const Kernel* kernel =
      choose(route, [&](const Kernel& candidate) { return candidate.predict(gpu).status; });
  if (!kernel) return {.status = CUBINET_ERROR_DECLARED_GAP, .why = no_fp8};
  return kernel->predict(gpu);
}

}  // namespace

class Kernels::Routes {
 public:
  explicit Routes(Bundle bundle) : bundle_(std::move(bundle)) {
    for (const auto& [type, name] : {std::pair(Type::f32, "f32"),
                                     {Type::tf32, "tf32"},
                                     {Type::f16, "f16"},
                                     {Type::bf16, "bf16"},
                                     {Type::e4m3, "e4m3"}}) {
      gemm_.emplace(type, find_route(bundle_, "gemm", name));
      for (const int size : {64, 128})
        attention_.emplace(std::pair(type, size),
                           find_route(bundle_, "attention", name, std::to_string(size)));
    }
  }

  Route of(const Gemm& gemm) const {
    check_shape(gemm);
    Route route = gemm_.at(gemm.input);
    route.suits_tensor = suits_tensor_cores(gemm);
    route.needs_fp8 = gemm.input == Type::e4m3;
    return route;
  }

  Route of(const Attention& attention) const {
    check_shape(attention);
    Route route = attention_.at({attention.type, attention.head_size});
    route.suits_tensor = suits_tensor_cores(attention);
    return route;
  }

  const Bundle& bundle() const { return bundle_; }

 private:
  Bundle bundle_;
  std::map<Type, Route> gemm_;
  std::map<std::pair<Type, int>, Route> attention_;
};

Kernels::Kernels() : Kernels(Bundle(reference_cubinet)) {}
Kernels::Kernels(Bundle bundle) : routes_(std::make_shared<Routes>(std::move(bundle))) {}

void Kernels::launch(const Gemm& gemm, Stream stream) const {
  const Route route = routes_->of(gemm);
  if (is_empty(gemm)) return;
  check_memory(gemm);
  const Kernel kernel = choose_for(route, stream);

  // One launch, unless the rows or the batches are more than a grid holds.
  const int rows = most_blocks * static_cast<int>(kernel.load(stream).tile.y);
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
  choose_for(route, stream)
      .launch(Launch(stream).work({attention.queries, attention.heads, attention.batch}),
              with_defaults(attention));
}

const cubinet_choice& Kernels::load(const Gemm& gemm, Stream stream) const {
  return choose_for(routes_->of(gemm), stream).load(stream);
}

const cubinet_choice& Kernels::load(const Attention& attention, Stream stream) const {
  return choose_for(routes_->of(attention), stream).load(stream);
}

Prediction Kernels::predict(const Gemm& gemm, const cubinet_gpu& gpu) const {
  return predict_for(routes_->of(gemm), gpu);
}

Prediction Kernels::predict(const Attention& attention, const cubinet_gpu& gpu) const {
  return predict_for(routes_->of(attention), gpu);
}

const Bundle& Kernels::bundle() const noexcept { return routes_->bundle(); }

}  // namespace cubinet::reference
