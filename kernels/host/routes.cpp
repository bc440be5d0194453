#include "host/routes.h"

#include <string>
#include <string_view>

#include "host/problems.h"
#include "host/tensor_maps.h"

namespace cubinet::reference {
namespace {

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
  const std::string module = family + "_" + type;
  return {find(bundle, module + "_tma", ending), find(bundle, module, ending), *portable};
}

// `ask` gives the loader's status for a kernel. The TMA kernels have no PTX, so they yield on any
// failure, as one variant does to the next. Beyond that, any failure but a declared gap is left for
// the caller to meet, since the portable kernel would hide it. Null means that the GPU lacks FP8.
template <typename Ask>
const Kernel* best_of(const Route& route, Ask ask) {
  if (route.tma && route.suits_tma && ask(*route.tma) == CUBINET_OK) return &*route.tma;
  if (!route.tensor || (!route.suits_tensor && !route.needs_fp8)) return &route.portable;
  if (ask(*route.tensor) == CUBINET_ERROR_DECLARED_GAP)
    return route.needs_fp8 ? nullptr : &route.portable;
  return route.suits_tensor ? &*route.tensor : &route.portable;
}

// Unlike a lack of memory, these do not pass.
bool is_about_the_bundle_on_this_gpu(cubinet_status status) {
  return status >= CUBINET_ERROR_NO_IMAGE && status <= CUBINET_ERROR_IMAGE_REJECTED;
}

template <typename Problem>
Route suited_to(const Problem& problem, Route route) {
  route.suits_tensor = suits_tensor_cores(problem);
  route.suits_tma = route.suits_tensor && suits_tma(problem);
  return route;
}

}  // namespace

Kernels::Routes::Routes(Bundle bundle) : bundle_(std::move(bundle)) {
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
  gemm_.at(Type::e4m3).needs_fp8 = true;
}

Route Kernels::Routes::of(const Gemm& gemm) const {
  check_shape(gemm);
  return suited_to(gemm, gemm_.at(gemm.input));
}

Route Kernels::Routes::of(const Attention& attention) const {
  check_shape(attention);
  return suited_to(attention, attention_.at({attention.type, attention.head_size}));
}

Chosen Kernels::Routes::choose(const Route& route, Stream stream) const {
  LocalGpu& gpu = gpu_of(stream);
  const Kernel* kernel = best_of(route, [&](const Kernel& candidate) {
    std::atomic<cubinet_status>& lasting = gpu.lasting_failures.at(candidate.get());
    if (const cubinet_status known = lasting; known != CUBINET_OK) return known;
    const cubinet_status status = cubinet_kernel_load(candidate.get(), stream, nullptr);
    if (is_about_the_bundle_on_this_gpu(status)) lasting = status;
    return status;
  });
  if (!kernel) throw Unsupported(no_fp8);
  return {*kernel, route.tma && kernel == &*route.tma, gpu.multiprocessors};
}

Prediction Kernels::Routes::predict(const Route& route, const cubinet_gpu& gpu) {
  const Kernel* kernel =
      best_of(route, [&](const Kernel& candidate) { return candidate.predict(gpu).status; });
  if (!kernel) return {.status = CUBINET_ERROR_DECLARED_GAP, .why = no_fp8};
  return kernel->predict(gpu);
}

Kernels::Routes::LocalGpu& Kernels::Routes::gpu_of(Stream stream) const {
  // First, so that a machine without a driver does not throw out of call_once.
  const int device = bundle_.device_of(stream);
  std::call_once(gpus_are_known_, [&] {
    const std::vector<const cubinet_ranked_gpu*> ranking = bundle_.ranked_gpus();
    gpus_.resize(ranking.size());
    for (const cubinet_ranked_gpu* ranked : ranking) {
      LocalGpu& gpu = gpus_.at(ranked->device);
      gpu.multiprocessors = ranked->gpu->multiprocessors;
      for (const Kernel& kernel : bundle_.kernels())
        gpu.lasting_failures.emplace(kernel.get(), CUBINET_OK);
    }
  });
  return gpus_.at(device);
}

}  // namespace cubinet::reference
