#include <fmt/core.h>

#include "audit/codes.h"
#include "diagnose/codes.h"
#include "diagnose/logs/causes.h"
#include "diagnose/logs/code_pages.h"
#include "diagnose/logs/patterns.h"
#include "fleet/codes.h"
#include "formats/codes.h"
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
  return {.code = code::old_driver,
          .problem = fmt::format("the container asks for CUDA {}, which the host's driver lacks",
                                 parts[0]),
          .helps = {fmt::format("install {} on the host, or use an image for an earlier CUDA",
                                cuda.known() ? describe_driver_for(cuda) : "a newer driver")}};
}

Diagnostic missing_runtime(const Parts& parts, const LogFacts& /*facts*/) {
  return {.code = code::mixed_toolkits,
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
    {"found no nvidia driver", code::no_driver},
    {"no cuda gpus are available", code::no_device},
    {.phrase = "cannot re-initialize cuda in forked subprocess", .cause = cuda_error<3>},
    // The dynamic linker, nvidia-smi and container runtimes
    {"libcuda.so.1: cannot open shared object file", code::no_driver},
    {"libcuda.so: cannot open shared object file", code::no_driver},
    {.phrase = "libcudart.so.{}: cannot open shared object file", .cause = missing_runtime},
    {"driver/library version mismatch", code::driver_mismatch},
    {"communicate with the nvidia driver", code::broken_driver,
     "the NVIDIA kernel module is not loaded, as after a kernel upgrade"},
    {.phrase = "unsatisfied condition: cuda>={},", .cause = container_needs},
    // cubinet's loader
    {"there is no nvidia driver", code::no_driver},
    {"is not an nvidia driver: it lacks", code::no_driver},
    {"link stub, not a driver", code::stub_driver},
    {"finds no gpu", code::no_device},
    {"is too old for cubinet s loader", code::old_driver},
    {"kernel {...} has no usable image for gpu {...}, {})", code::no_usable_image,
     "the bundle has no image of the kernel that {2} can run with this driver"},
    {"is left out on purpose for gpu {...}, {})", code::unserved_pool,
     "the kernel's module is optional, and has no variant for {1}"},
};

struct Status {
  std::string_view name;
  Code code;
  std::string_view problem;
};

constexpr Status statuses[] = {
    {"invalid_argument", code::loader_error, "a pointer is null, or a `struct_size` is wrong"},
    {"out_of_memory", code::loader_error, "the host or the GPU is out of memory"},
    {"internal", code::internal},
    {"not_found", code::loader_error, "the bundle has no module, kernel or variable of that name"},
    {"ambiguous", code::loader_error, "the name fits several kernels or variables of the bundle"},
    {"bad_parameters", code::loader_error, "the number or sizes of arguments are not the kernel's"},
    {"bad_launch", code::loader_error, "the grid, block, cluster or shared memory cannot be right"},
    {"file", code::cannot_read},
    {"bad_bundle", code::bad_bundle},
    {"newer_bundle", code::newer_bundle},
    {"no_decoder", code::loader_error,
     "the bundle is compact, and `cubinet::decoder` is not linked"},
    {"no_driver", code::no_driver},
    {"stub_driver", code::stub_driver},
    {"no_device", code::no_device},
    {"driver_mismatch", code::driver_mismatch},
    {"driver_too_old", code::old_driver},
    {"driver", code::loader_error, "the driver failed; `cubinet_last_driver_error()` says how"},
    {"no_image", code::no_usable_image},
    {"declared_gap", code::unserved_pool, "an optional module leaves this GPU out on purpose"},
    {"jit_disabled", code::no_jit},
    {"ptx_too_new", code::ptx_too_new},
    {"image_too_new", code::image_rejected},
    {"image_rejected", code::image_rejected},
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
