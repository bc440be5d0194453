// Takes targets out of a `-fatbin` plan, so that another machine can compile them.
//
// nvcc is still asked about the whole command. The stages that remain therefore have the
// arguments that they have in a whole build, `__CUDA_ARCH_LIST__` included.
#pragma once

#include "core/target.h"
#include "toolkit/dryrun.h"

namespace cubinet::compile {

// Throws NotUnderstood if a target is not in the plan.
void leave_out(toolkit::StagePlan& plan, const std::vector<Target>& targets);

}  // namespace cubinet::compile
