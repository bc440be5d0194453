#include "compile/job.h"

#include "util/diagnostic.h"
#include "util/settings.h"
#include "util/text.h"

namespace cubinet::compile {

std::string_view to_string(Mode mode) {
  constexpr std::string_view names[] = {"exact", "fast", "verify"};
  return names[static_cast<size_t>(mode)];
}

Mode choose_mode(std::string_view setting) {
  const std::string name = setting.empty() ? settings().mode() : std::string(setting);
  if (name.empty()) return Mode::exact;
  for (const Mode mode : {Mode::exact, Mode::fast, Mode::verify})
    if (name == to_string(mode)) return mode;
  misuse(fmt::format("CUBINET_MODE is `{}`, which is not a mode", name),
         "set it to `exact`, `fast` or `verify`, or unset it");
}

}  // namespace cubinet::compile
