// The diagnostic codes of the audit, of pruning and of placement.
#pragma once

#include "util/diagnostic.h"

namespace cubinet::code {

inline constexpr Code no_usable_image{201};
inline constexpr Code other_generation{202};
inline constexpr Code driver_obstacle{203};
inline constexpr Code stub_kernels{204};
inline constexpr Code guarded_stubs{205};
inline constexpr Code needs_jit{207};
inline constexpr Code exported_twice{208};
inline constexpr Code manifest_mismatch{209};
inline constexpr Code unknown_format{210};
inline constexpr Code damaged_input{211};
inline constexpr Code input_too_large{212};
inline constexpr Code no_cuda_code{213};
inline constexpr Code near_link_limit{214};
inline constexpr Code audit_scope{215};
inline constexpr Code bad_baseline{216};
inline constexpr Code stale_baseline{217};
inline constexpr Code coverage_lost{220};
inline constexpr Code newer_driver_needed{221};
inline constexpr Code native_became_jit{222};
inline constexpr Code new_stubs{223};
inline constexpr Code missing_library{224};
inline constexpr Code wrong_cpu{225};
inline constexpr Code image_requirement{226};
inline constexpr Code forward_compatibility{227};
inline constexpr Code excused_file{228};
inline constexpr Code only_prints{229};
inline constexpr Code library_outside{230};
inline constexpr Code bad_policy{231};
inline constexpr Code left_alone{612};
inline constexpr Code nvidias_left_alone{613};
inline constexpr Code cannot_assemble{614};
inline constexpr Code disproved{615};
inline constexpr Code no_eligible_pool{701};
inline constexpr Code pool_left_out{702};
inline constexpr Code cannot_constrain{703};

}  // namespace cubinet::code
