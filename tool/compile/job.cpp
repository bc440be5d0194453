#include "compile/job.h"

#include <fmt/core.h>

#include "util/diagnostic.h"

namespace cubinet::compile {

std::string_view to_string(Mode mode) {
  constexpr std::string_view names[] = {"exact", "fast", "verify"};
  return names[static_cast<size_t>(mode)];
}

Mode choose_mode(std::string_view setting) {
  const std::string name =
      setting.empty() ? environment_variable("CUBINET_MODE").value_or("") : std::string(setting);
  if (name.empty()) return Mode::exact;
  for (const Mode mode : {Mode::exact, Mode::fast, Mode::verify})
    if (name == to_string(mode)) return mode;
  throw Error({.code = code::usage,
               .problem = fmt::format("CUBINET_MODE is `{}`, which is not a mode", name),
               .helps = {"set it to `exact`, `fast` or `verify`, or unset it"}});
}

fs::path configured_root() {
  const fs::path root = environment_variable("CUBINET_BASE_DIR").value_or("");
  if (root.empty()) return {};
  const fs::path normal = (root / "").lexically_normal().parent_path();
  if (root.is_absolute() && normal != "/") return normal;
  throw Error({.code = code::usage,
               .problem = fmt::format("CUBINET_BASE_DIR is `{}`", root.native()),
               .helps = {"set it to the absolute path of the checkout, or unset it"}});
}

}  // namespace cubinet::compile
