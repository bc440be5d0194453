#include "audit/read/cuda_libraries.h"

#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr size_t npos = std::string_view::npos;

std::optional<CudaLibrary::Series> series_of(std::string_view stem) {
  if (is_in(" cudart cublas cublaslt nvblas nvrtc nvjitlink nvfatbin nvjpeg cupti ", stem) ||
      is_in(" nppc nppial nppicc nppidei nppif nppig nppim nppist nppisu nppitc npps ", stem))
    return CudaLibrary::Series::with_cuda;
  if (is_in(" cufft cufftw curand cusolver cusolvermg cusparse cufile nvvm ", stem))
    return CudaLibrary::Series::toolkit;
  if (is_in(" cudnn nccl cusparselt cutensor cutensormg cudss nvshmem_host nvcomp ", stem) ||
      is_in(" nvinfer nvinfer_plugin nvonnxparser ", stem) || stem.starts_with("cudnn_"))
    return CudaLibrary::Series::add_on;
  return std::nullopt;
}

CudaLibrary split_linux_name(std::string_view name) {
  const size_t so = name.find(".so.");
  if (!name.starts_with("lib") || so == npos) return {};
  const size_t end = name.find_first_of(".-");
  return {.stem = std::string(name.substr(3, end - 3)),
          .major = number_at_start(name.substr(so + 4)).value_or(0),
          .vendored = end != so};
}

// Some have the minor version too: `nvrtc64_120_0.dll`.
CudaLibrary split_windows_name(std::string_view name) {
  const size_t end = name.find(contains(name, "64_") ? "64_" : "_");
  if (end == npos) return {};
  const int number = number_at_start(name.substr(name.find('_', end) + 1)).value_or(0);
  return {.stem = std::string(name.substr(0, end)),
          .major = number >= 100 ? number / 10 : number,
          .vendored = contains(name, "-")};
}

}  // namespace

std::optional<CudaLibrary> parse_cuda_library(std::string_view name) {
  const std::string lower = lowercase(name);
  CudaLibrary library =
      lower.ends_with(".dll") ? split_windows_name(lower) : split_linux_name(lower);
  const auto series = library.stem.empty() ? std::nullopt : series_of(library.stem);
  if (!series) return std::nullopt;
  library.series = *series;
  return library;
}

bool is_nvidia_library(std::string_view name) {
  const std::string lower = lowercase(name);
  if (!lower.starts_with("lib")) return parse_cuda_library(name).has_value();
  const std::string stem =
      lower.substr(3, std::min(lower.find_first_of(".-"), lower.find("_static")) - 3);
  return series_of(stem) || stem.starts_with("nvinfer") || stem.starts_with("nvperf") ||
         stem.starts_with("nvshmem") ||
         is_in(" cuda cudadevrt nvidia nvoptix nvjpeg2k nvtiff custatevec cutensornet ", stem) ||
         is_in(" cudensitymat cufftmp cublasmp cusolvermp cusolver_lapack ", stem);
}

}  // namespace cubinet::audit
