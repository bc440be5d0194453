// Writes an output as the tool that nvcc leaves it to would, whatever is at that path.
//
// NVIDIA's tools open the file, and so write through symbolic and hard links. Assemblers
// remove it first, which leaves the other names alone. Where nobody could tell the difference,
// the new file appears whole. Unlike those tools, this never ignores a failed write.
#pragma once

#include "util/files.h"

namespace cubinet::cli {

enum class Writer { nvidia_tool, assembler };

// False where nvcc would fail, in words of its own, or where assemblers differ.
bool can_write_as(Writer writer, const fs::path& path);
// Throws Error, and then leaves no cut file.
void write_as(Writer writer, const fs::path& path, std::string_view bytes);

}  // namespace cubinet::cli
