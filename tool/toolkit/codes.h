// The diagnostic codes of toolkits, host compilers and their flags.
#pragma once

#include "util/diagnostic.h"

namespace cubinet::code {

inline constexpr Code reserved_flag{114};
inline constexpr Code no_toolkit{301};
inline constexpr Code host_compiler_too_new{320};
inline constexpr Code no_host_compiler{321};

}  // namespace cubinet::code
