// Finds kernels and variables by symbol or by C++ name. A symbol outranks a name, and
// a name that fits nothing, or several, is answered with what there is.
#pragma once

#include <string_view>

#include "loader/open_bundle.h"

namespace cubinet::loader {

// `module` may be null.
cubinet_kernel& find_kernel(const cubinet_bundle& bundle, const char* module,
                            std::string_view name);

const Variable& find_variable(const cubinet_kernel& kernel, const Choice& choice,
                              std::string_view name);

}  // namespace cubinet::loader
