#include "toolkit/stand_ins.h"

#include <algorithm>

#include "toolkit/command.h"
#include "toolkit/wrapper.h"
#include "util/settings.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

constexpr const char* passed_variable = "CUBINET_PASSED";

}  // namespace

bool is_compiler_cache(const fs::path& program) {
  return is_in(" ccache sccache ", real_path(program).filename().native());
}

// The second test is for a hard link, or a copy.
bool is_launcher(const fs::path& program) {
  return real_path(program).filename() == launcher_name || is_same_file(program, "/proc/self/exe");
}

std::optional<fs::path> program_behind_link(const std::string& name, const Environment& added) {
  const std::string path = variable_of("PATH", added).value_or("");
  const std::string passed = settings().text(passed_variable);
  for (const std::string_view folder : split(path, ":"))
    if (auto next = find_program(name, std::string(folder));
        next && !is_compiler_cache(*next) && !is_launcher(*next) &&
        std::ranges::count(split(passed, ":"), next->native()) == 0)
      return next;
  return std::nullopt;
}

void note_passage_to(const fs::path& program) {
  if (!is_nvcc(program)) settings().variables[passed_variable] += ':' + program.native();
}

}  // namespace cubinet::toolkit
