// The rules for the folders of tool/ and runtime/, which docs/architecture.md explains.
#pragma once

#include <string>
#include <vector>

#include "util/files.h"

namespace cubinet::test {

// One line for each breach in the source tree at `root`.
std::vector<std::string> layer_violations(const fs::path& root);

}  // namespace cubinet::test
