#include <fmt/core.h>

#include "diagnose/logs/causes.h"
#include "diagnose/logs/code_pages.h"
#include "diagnose/logs/rules.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

using Parts = LogRule::Parts;

template <int Number>
Diagnostic cuda_error(const Parts& /*parts*/, const LogFacts& facts) {
  return cause_of(*find_cuda_error(Number), facts);
}

Diagnostic gpu_not_built(const Parts& /*parts*/, const LogFacts& facts) { return no_image(facts); }

Diagnostic old_driver(const Parts& /*parts*/, const LogFacts& facts) {
  return insufficient_driver(facts);
}

Diagnostic container_needs(const Parts& parts, const LogFacts& /*facts*/) {
  const Version cuda = read_cuda_version(parts[0]);
  return {.code = Code::old_driver,
          .problem = fmt::format("the container asks for CUDA {}, which the host's driver lacks",
                                 parts[0]),
          .helps = {fmt::format("install {} on the host, or use an image for an earlier CUDA",
                                cuda.known() ? describe_driver_for(cuda) : "a newer driver")}};
}

Diagnostic missing_runtime(const Parts& parts, const LogFacts& /*facts*/) {
  return {.code = Code::mixed_toolkits,
          .problem = fmt::format("the program needs the CUDA {} runtime, which is not on the "
                                 "library path",
                                 parts[0]),
          .helps = {fmt::format("install libcudart.so.{}, or use a build for the major version of "
                                "CUDA that is installed",
                                parts[0])}};
}

constexpr LogRule run_table[] = {
    // What people quote of CUDA's longer messages
    {.phrase = "no kernel image", .cause = cuda_error<209>},
    {.phrase = "ptx was compiled with an unsupported toolchain", .cause = cuda_error<222>},
    {.phrase = "driver version is insufficient", .cause = cuda_error<35>},
    {.phrase = "illegal memory access", .cause = cuda_error<700>},
    {.phrase = "forward compatibility was attempted", .cause = cuda_error<804>},
    // PyTorch
    {.phrase = "is not compatible with the current pytorch", .cause = gpu_not_built},
    {.phrase = "pytorch no longer supports this gpu", .cause = gpu_not_built},
    {.phrase = "cuda capability supported by this version of pytorch is", .cause = gpu_not_built},
    {.phrase = "driver on your system is too old", .cause = old_driver},
    {"found no nvidia driver", Code::no_driver},
    {"no cuda gpus are available", Code::no_device},
    {.phrase = "cannot re-initialize cuda in forked subprocess", .cause = cuda_error<3>},
    // The dynamic linker, nvidia-smi and container runtimes
    {"libcuda.so.1: cannot open shared object file", Code::no_driver},
    {"libcuda.so: cannot open shared object file", Code::no_driver},
    {.phrase = "libcudart.so.{}: cannot open shared object file", .cause = missing_runtime},
    {"driver/library version mismatch", Code::driver_mismatch},
    {"communicate with the nvidia driver", Code::broken_driver,
     "the NVIDIA kernel module is not loaded, as after a kernel upgrade"},
    {.phrase = "unsatisfied condition: cuda>={},", .cause = container_needs},
    // cubinet's loader
    {"there is no nvidia driver", Code::no_driver},
    {"is not an nvidia driver: it lacks", Code::no_driver},
    {"link stub, not a driver", Code::stub_driver},
    {"finds no gpu", Code::no_device},
    {"is too old for cubinet s loader", Code::old_driver},
    {"kernel {...} has no usable image for gpu {...}, {})", Code::no_usable_image,
     "the bundle has no image of the kernel that {2} can run with this driver"},
    {"is left out on purpose for gpu {...}, {})", Code::unserved_pool,
     "the kernel's module is optional, and has no variant for {1}"},
};

struct Status {
  std::string_view name;
  Code code;
  std::string_view problem;
};

constexpr Status statuses[] = {
    {"invalid_argument", Code::loader_error, "a pointer is null, or a `struct_size` is wrong"},
    {"out_of_memory", Code::loader_error, "the host or the GPU is out of memory"},
    {"internal", Code::internal},
    {"not_found", Code::loader_error, "the bundle has no module, kernel or variable of that name"},
    {"ambiguous", Code::loader_error, "the name fits several kernels or variables of the bundle"},
    {"bad_parameters", Code::loader_error, "the number or sizes of arguments are not the kernel's"},
    {"bad_launch", Code::loader_error, "the grid, block, cluster or shared memory cannot be right"},
    {"file", Code::cannot_read},
    {"bad_bundle", Code::bad_bundle},
    {"newer_bundle", Code::newer_bundle},
    {"no_decoder", Code::loader_error,
     "the bundle is compact, and `cubinet::decoder` is not linked"},
    {"no_driver", Code::no_driver},
    {"stub_driver", Code::stub_driver},
    {"no_device", Code::no_device},
    {"driver_mismatch", Code::driver_mismatch},
    {"driver_too_old", Code::old_driver},
    {"driver", Code::loader_error, "the driver failed; `cubinet_last_driver_error()` says how"},
    {"no_image", Code::no_usable_image},
    {"declared_gap", Code::unserved_pool, "an optional module leaves this GPU out on purpose"},
    {"jit_disabled", Code::no_jit},
    {"ptx_too_new", Code::ptx_too_new},
    {"image_too_new", Code::image_rejected},
    {"image_rejected", Code::image_rejected},
};

}  // namespace

std::span<const LogRule> run_rules() { return run_table; }

std::optional<Diagnostic> cause_of_status(std::string_view name) {
  const std::string wanted = lowercase(name);
  for (const Status& status : statuses) {
    if (wanted != fmt::format("cubinet_error_{}", status.name)) continue;
    Diagnostic diagnostic = from_page(status.code);
    if (!status.problem.empty()) diagnostic.problem = status.problem;
    return diagnostic;
  }
  return std::nullopt;
}

}  // namespace cubinet::diagnose
