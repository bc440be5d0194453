// The diagnostic codes of bundle files.
#pragma once

#include "util/diagnostic.h"

namespace cubinet::code {

inline constexpr Code bad_bundle{501};
inline constexpr Code newer_bundle{502};
inline constexpr Code partial_bundle{604};

}  // namespace cubinet::code
