// Gives PTX the oldest `.version` under which it still assembles.
//
// nvcc stamps its own newest version on all PTX, and a driver refuses any version newer than
// itself, however plain the code. ptxas knows which version each feature needs, so it is asked:
// no table of instructions is kept here.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/target.h"

namespace cubinet::bundle {

// The cubin, or nothing if ptxas refuses the text.
using Assembler = std::function<std::optional<std::string>(std::string_view ptx)>;

// The text under an older version, which ptxas may yet refuse.
std::string as_ptx_version(std::string_view ptx, Version version);

// A version counts only if it does not change the machine code. Throws FormatError.
std::string lower_ptx(std::string_view ptx, const Assembler& assemble);

}  // namespace cubinet::bundle
