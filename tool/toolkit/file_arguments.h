// Finds the files that `-Xptxas` and its kin name to NVIDIA's tools, which no key would cover.
//
// Most of these tools' options are undocumented, so an option is judged by its name, and
// failing that by its value: `-optf=x` names a file, `-ftz=1` does not even if there is a
// file `1`, and `--unheard-of=x` does if there is a file `x`.
#pragma once

#include "util/process.h"

namespace cubinet::toolkit {

// Whether a stage's arguments may name a file outside the scratch folder.
bool names_other_files(const Arguments& arguments, const fs::path& directory);

}  // namespace cubinet::toolkit
