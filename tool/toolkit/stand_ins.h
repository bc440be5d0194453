// Links that stand in for a compiler: to ccache, to sccache or to our own launcher. Each runs the
// next program of its name on PATH.
#pragma once

#include "util/process.h"

namespace cubinet::toolkit {

inline constexpr std::string_view launcher_name = "cubinet-launch";
// The `nvcc` of `cubinet run` tells the launcher its own folder in this.
inline constexpr const char* shadow_variable = "CUBINET_SHADOW";

bool is_compiler_cache(const fs::path& program);
// Under any name.
bool is_launcher(const fs::path& program);

// The first program of that name on PATH that is no such link, and has not led back to one.
std::optional<fs::path> program_behind_link(const std::string& name, const Environment& added);
// A wrapper may look for nvcc on PATH too, and find the link. This tells the next launcher to go
// on.
void note_passage_to(const fs::path& program);

}  // namespace cubinet::toolkit
