// C++ names for symbols. One that is not mangled, or cannot be read, is returned as it is.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubinet::formats {

// Relocatable code puts `__nv_static_LENGTH_ID_` before the symbol of a static kernel.
std::string_view without_static_prefix(std::string_view symbol);

// `void ops::scale<float>(float*, int)`
std::string demangle(std::string_view symbol);

// A kernel's name without return type or parameters: `ops::scale<float>`.
std::string qualified_name(std::string_view symbol);

// As the demangler spells them: `float const*` and `int`. None if the symbol does not say.
std::vector<std::string> parameter_types(std::string_view symbol);

// Without template arguments either, for reports: `ops::scale<...>`. This also
// reads the symbols, common with CUTLASS, that are too long for demangle().
std::string brief_name(std::string_view symbol);

}  // namespace cubinet::formats
