// Keeps the checkout's location out of the code, for a job that has a root or temporary folders.
//
// The location gets in four ways: `__FILE__`, debug information, the hash in nvcc's
// module id, and the source's name in a fatbin. Only `-G` keeps it regardless.
#pragma once

#include <string>

#include "compile/job.h"
#include "toolkit/dryrun.h"

namespace cubinet::compile {

// In an isolated build of a Python package, gives the job its temporary folders. One that holds
// the source becomes its root.
void relocate_if_isolated(CompileJob& job, const toolkit::NvccCommand& command);
// Those that get their fixed names. Paths in the one that holds the root are relative instead.
std::vector<toolkit::TemporaryFolder> renamed_folders(const CompileJob& job);
// For the host compiler.
Arguments maps_of_temporary_folders(const CompileJob& job);

// Also takes the making of the module id out of the plan, if the job has its own.
void relocate_plan(toolkit::StagePlan& plan, const CompileJob& job);
// Has a stage that would make the module id read it.
void take_module_id_as_input(toolkit::Stage& stage);

// A source's name in line information.
std::string relocate_path(const std::string& path, const CompileJob& job);
// For the `.file` lines of `-lineinfo`, which no option of cicc changes. They also get
// a fixed time and size.
std::string relocate_ptx(std::string ptx, const CompileJob& job);

// With line numbers, ptxas writes the time and size of each source into the cubin.
std::vector<std::string> files_dated_by_ptxas(std::string_view ptx);

}  // namespace cubinet::compile
