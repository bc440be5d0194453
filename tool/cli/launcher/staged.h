// Does an nvcc command's work in the pipeline, with nvcc's outputs, messages and exit status.
#pragma once

#include "compile/pipeline.h"

namespace cubinet::cli {

// `targets` are for a command that names none. Throws NotUnderstood, before it has written or
// printed anything, if the command needs plain nvcc.
int run_in_stages(const compile::CompileJob& command, const std::vector<Target>& targets,
                  compile::Pipeline& pipeline);

}  // namespace cubinet::cli
