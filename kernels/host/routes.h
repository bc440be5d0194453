// Picks the module for a problem. The loader picks the variant and image within it, so nothing here
// knows a GPU generation.
#pragma once

#include <atomic>
#include <cubinet/reference.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace cubinet::reference {

// The kernels that could serve one problem, fastest first.
struct Route {
  std::optional<Kernel> tma;
  std::optional<Kernel> tensor;
  Kernel portable;
  bool suits_tensor = true;
  bool suits_tma = true;
  bool needs_fp8 = false;
};

struct Chosen {
  Kernel kernel;
  bool takes_tensor_maps;
  int multiprocessors;
};

class Kernels::Routes {
 public:
  explicit Routes(Bundle bundle);

  // These throw if the problem's shape is unsound.
  Route of(const Gemm& gemm) const;
  Route of(const Attention& attention) const;

  Chosen choose(const Route& route, Stream stream) const;
  static Prediction predict(const Route& route, const cubinet_gpu& gpu);

  const Bundle& bundle() const { return bundle_; }

 private:
  // The loader explains a failure in full each time it is asked, which is too slow for every
  // launch. So we remember those that would only come again.
  struct LocalGpu {
    int multiprocessors = 0;
    std::map<const cubinet_kernel*, std::atomic<cubinet_status>> lasting_failures;
  };

  LocalGpu& gpu_of(Stream stream) const;

  Bundle bundle_;
  std::map<Type, Route> gemm_;
  std::map<std::pair<Type, int>, Route> attention_;
  mutable std::once_flag gpus_are_known_;
  mutable std::vector<LocalGpu> gpus_;  // by ordinal
};

}  // namespace cubinet::reference
