// Recognises NVIDIA's libraries by the names under which files ask for them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cubinet::audit {

struct CudaLibrary {
  enum class Series {
    with_cuda,  // part of the toolkit, and its major version is CUDA's
    toolkit,    // part of the toolkit, with numbers of its own
    add_on,     // installed apart, as cuDNN is
  };

  std::string stem;  // `cudart`
  int major = 0;
  Series series = Series::toolkit;
  bool vendored = false;  // a package's private copy, renamed as auditwheel does

  // Zero if the name does not tell.
  int cuda_major() const { return series == Series::with_cuda ? major : 0; }
};

// Takes `libcudart.so.12`, `libcudart-5f3a9c01.so.12.4.127` or `cudart64_12.dll`. The driver's own
// libraries are not among them: the machine provides those.
std::optional<CudaLibrary> parse_cuda_library(std::string_view name);
// Also takes names without a version, static libraries, and others of NVIDIA's with device code.
bool is_nvidia_library(std::string_view name);

}  // namespace cubinet::audit
