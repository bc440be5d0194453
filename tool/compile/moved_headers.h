// Lets a compile hit when its headers are the same, but lie in a folder of another name.
//
//   nvcc -I/ci/job-17/venv/include -c k.cu      is kept as      nvcc -I<0> -c k.cu
//   nvcc -I/ci/job-18/venv/include -c k.cu      finds it, and compares every header under its <0>
#pragma once

#include "compile/compilation.h"
#include "toolkit/preprocessed.h"

namespace cubinet::compile {

// The outermost include folders that are given by absolute paths, in order. None holds the source
// or the working folder, or belongs to the system or the toolkit.
std::vector<std::string> movable_folders(const CompileJob& job,
                                         const toolkit::NvccCommand& command);

// Whether there are such folders, and nvcc would give this result wherever they lay.
bool holds_if_headers_move(const CompileResult& result, const Reads& reads,
                           const Compilation& compilation,
                           const std::vector<toolkit::PreprocessedFacts>& facts);

}  // namespace cubinet::compile
