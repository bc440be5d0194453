// Keeps text whole on its way through generated assembly.
#pragma once

#include <string>
#include <string_view>

namespace cubinet::inline util {

// For an assembler string inside a C string.
std::string escape_for_assembler(std::string_view text);

}  // namespace cubinet::inline util
