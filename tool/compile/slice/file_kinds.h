// Tells which kind of file each part of a preprocessed source comes from.
//
// The *platform* is the standard library and the toolkit. The rules that drop the most rely on how
// its headers are written, so they apply only there. Any other library is treated as carefully as
// the user's code, even under `-isystem`.
#pragma once

#include <string_view>

#include "compile/slice/outline.h"

namespace cubinet::compile {

// Sets the `file` of each declaration and block.
void classify_files(const TokenizedSource& source, std::string_view toolkit_folder,
                    Outline& outline);

}  // namespace cubinet::compile
