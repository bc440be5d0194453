// The diagnostic codes of fleets, configuration and planning.
#pragma once

#include "util/diagnostic.h"

namespace cubinet::code {

inline constexpr Code unknown_gpu{106};
inline constexpr Code bad_driver{107};
inline constexpr Code bad_architecture{108};
inline constexpr Code bad_fleet{109};
inline constexpr Code doubtful_fleet{110};
inline constexpr Code no_fleet{111};
inline constexpr Code missing_source{112};
inline constexpr Code same_variant{113};
inline constexpr Code unusable_source{115};
inline constexpr Code contradicts_file{116};
inline constexpr Code undecided{206};
inline constexpr Code toolkit_too_old{302};
inline constexpr Code target_removed{303};
inline constexpr Code driver_too_old{304};
inline constexpr Code driver_lacks_gpu{305};
inline constexpr Code list_caveat{306};
inline constexpr Code target_changed{307};
inline constexpr Code uncertain_pool{308};
inline constexpr Code uncovered_gpus{309};
inline constexpr Code unserved_pool{310};
inline constexpr Code unused_variant{311};
inline constexpr Code passed_over{312};
inline constexpr Code node_left_out{704};

}  // namespace cubinet::code
