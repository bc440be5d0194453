// `verify` mode: holds a fast cicc result against the exact one.
//
// The modes part only at cicc. All that a driver later loads is made from cicc's files by
// the same commands, so it is enough to compare each file that a later stage reads. That
// holds for any form of fatbin, `--concat` included. PTX that only ptxas reads may differ
// if the cubins do not.
#pragma once

#include "compile/workbench.h"

namespace cubinet::compile {

// Throws Error, naming the kernel or the section, unless the results are the same.
void verify_fast_result(const toolkit::Stage& cicc, const StageResult& exact,
                        const StageResult& fast, Workbench& workbench);

}  // namespace cubinet::compile
