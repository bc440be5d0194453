// Make's dependency files, as nvcc and GCC write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "toolkit/command.h"

namespace cubinet::toolkit {

// Byte for byte nvcc's, which escapes only spaces.
std::string nvcc_depfile(const DepfileRequest& request, const std::vector<Include>& includes);

// Escaped so that Make and Ninja read any name back, and with a rule for each
// prerequisite, so that deleting one does not stop Make.
std::string make_depfile(const std::string& target, const std::vector<std::string>& prerequisites);

// The prerequisites of the first rule.
std::vector<std::string> read_depfile(std::string_view text);

}  // namespace cubinet::toolkit
