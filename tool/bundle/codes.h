// The diagnostic codes of building, scanning and shipping bundles.
#pragma once

#include "util/diagnostic.h"

namespace cubinet::code {

inline constexpr Code compile_failed{401};
inline constexpr Code compiler_messages{402};
inline constexpr Code invalid_ptx{403};
inline constexpr Code unplanned_images{404};
inline constexpr Code parameters_differ{405};
inline constexpr Code bad_launch_needs{406};
inline constexpr Code missing_kernel{407};
inline constexpr Code missing_feature{420};
inline constexpr Code not_scanned{450};
inline constexpr Code signature_differs{451};
inline constexpr Code layout_differs{452};
inline constexpr Code guarded_empty{453};
inline constexpr Code needs_newer_target{454};
inline constexpr Code left_untyped{455};
inline constexpr Code missing_shard{601};
inline constexpr Code foreign_shard{602};
inline constexpr Code cannot_merge{603};
inline constexpr Code nothing_kept{610};
inline constexpr Code cannot_prune{611};
inline constexpr Code cannot_pack{620};
inline constexpr Code bad_package{621};
inline constexpr Code package_differs{622};
inline constexpr Code unsafe_member{623};

}  // namespace cubinet::code
