// Keeps a crash of the launcher from failing the build.
#pragma once

#include "util/process.h"

namespace cubinet::cli {

// The launcher's first argument when it starts again after a crash. nvcc's command follows.
inline constexpr std::string_view after_crash = "--after-crash";

// From now on a crash starts the launcher again, to count it and run this command plainly.
void fall_back_on_crash(const Arguments& command);

}  // namespace cubinet::cli
