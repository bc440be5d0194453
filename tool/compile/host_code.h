// Spares cudafe++, which writes the host's code, after an edit that the host cannot see.
//
// cudafe++ leaves the bodies of kernels and `__device__` functions under `#if 0`. So its output is
// kept under the source without those bodies and without positions, and its line markers are moved
// to fit. It also checks those bodies as the host's preprocessor left them, which no run of cicc
// sees. An edited body is therefore still given to it, in a slice, and any message means a full
// run.
#pragma once

#include "compile/compilation.h"

namespace cubinet::compile {

std::optional<ActionResult> write_host_code(const Step& step, Graph& graph,
                                            const Compilation& compilation);

}  // namespace cubinet::compile
