
#include "audit/codes.h"
#include "diagnose/codes.h"
#include "diagnose/logs/causes.h"
#include "diagnose/logs/code_pages.h"
#include "fleet/codes.h"
#include "formats/codes.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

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
    {"not_supported", code::loader_error,
     "a tensor map needs a GPU of sm_90 or later, and a driver that can make one"},
    {"no_image", code::no_usable_image},
    {"declared_gap", code::unserved_pool, "an optional module leaves this GPU out on purpose"},
    {"jit_disabled", code::no_jit},
    {"ptx_too_new", code::ptx_too_new},
    {"image_too_new", code::image_rejected},
    {"image_rejected", code::image_rejected},
};

}  // namespace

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
