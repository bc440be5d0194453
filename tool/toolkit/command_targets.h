// The targets that an nvcc command names, and how to give some to one that names none.
#pragma once

#include "core/target.h"
#include "toolkit/command.h"

namespace cubinet::toolkit {

// `-gencode=arch=compute_80,code=sm_80`
std::string gencode_flag(const Target& target);

RequestedTargets requested_targets(const ExpandedCommand& command);

// Leaves alone a command that names its own, or that has no input, or whose output cannot hold
// these targets. PTX is made for the oldest of them. Throws NotUnderstood.
Arguments with_default_targets(Arguments arguments, const fs::path& directory,
                               const std::vector<Target>& targets);

}  // namespace cubinet::toolkit
