#include "util/settings.h"

#include <unistd.h>

#include <cstring>

#include "util/diagnostic.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::inline util {

Settings& settings() {
  static Settings read = [] {
    Settings all;
    for (char** entry = environ; entry && *entry; ++entry)
      if (const char* equals = std::strchr(*entry, '='))
        all.variables.emplace(std::string(*entry, equals - *entry), equals + 1);
    return all;
  }();
  return read;
}

void Settings::refuse(const char* name, std::string_view fault, std::string help) const {
  misuse(fmt::format("{} is `{}`{}", name, text(name), fault), std::move(help));
}

std::string Settings::text(const std::string& name) const {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

fs::path Settings::cache_folder() const {
  if (const auto folder = text("CUBINET_CACHE_DIR"); !folder.empty()) return fs::absolute(folder);
  if (const auto folder = text("XDG_CACHE_HOME"); !folder.empty()) return folder + "/cubinet";
  if (const auto home = text("HOME"); !home.empty()) return home + "/.cache/cubinet";
  return {};
}

uint64_t Settings::cache_size() const {
  const std::string value = text("CUBINET_CACHE_SIZE");
  if (const auto size = parse_size(value.empty() ? "10G" : value, 0, /*kilo=*/1000)) return *size;
  refuse("CUBINET_CACHE_SIZE", ", not a size",
         "give a size with its unit, such as `500M` or `20G`");
}

std::optional<size_t> Settings::jobs() const {
  constexpr size_t most = 4096;
  const std::string value = text("CUBINET_JOBS");
  if (value.empty()) return std::nullopt;
  if (const size_t count = whole_number(value).value_or(0); count > 0 && count <= most)
    return count;
  refuse("CUBINET_JOBS", ", not a number of jobs",
         fmt::format("set it to a number from 1 to {}, or unset it", most));
}

fs::path Settings::base_folder() const {
  const fs::path folder = text("CUBINET_BASE_DIR");
  fs::path normal = (folder / "").lexically_normal().parent_path();
  if (folder.empty() || (folder.is_absolute() && normal != "/")) return normal;
  refuse("CUBINET_BASE_DIR", "", "set it to the absolute path of the checkout, or unset it");
}

fs::path Settings::sccache() const {
  const std::string name = text("CUBINET_SCCACHE");
  if (name.empty()) return {};
  if (const auto program = find_program(name)) return *program;
  refuse("CUBINET_SCCACHE", ", which is not a program",
         "set it to `sccache` or its path, or unset it");
}

bool Settings::logs(LogLevel level) const {
  const std::string value = text("CUBINET_LOG");
  return value == "debug" || (value == "info" && level == LogLevel::info);
}

void log(LogLevel level, std::string_view message) {
  if (settings().logs(level))
    print_error(fmt::format("{}: {}\n", program_invocation_short_name, printable(message)));
}

}  // namespace cubinet::inline util
