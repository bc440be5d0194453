#include "compile/cache/statistics.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <charconv>

#include "util/text.h"

namespace cubinet::compile {

Counters read_counters(const fs::path& file) {
  Counters counters;
  const std::string text = try_read_file(file).value_or("");
  for (const std::string_view line : lines(text)) {
    uint64_t count = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), count);
    const std::string_view name = line.substr(end - line.data());
    if (error == std::errc() && name.starts_with(' ')) counters.emplace(name.substr(1), count);
  }
  return counters;
}

void update_counters(const fs::path& file, const std::function<void(Counters&)>& change) {
  const Descriptor locked(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!locked) return;
  // Where locks do not work, a lost count is better than no counts.
  flock(locked.get(), LOCK_EX);
  Counters counters = read_counters(file);
  change(counters);
  std::string text;
  for (const auto& [name, count] : counters) text += fmt::format("{} {}\n", count, printable(name));
  if (write_all(locked.get(), text))
    std::ignore = ftruncate(locked.get(), static_cast<off_t>(text.size()));
}

}  // namespace cubinet::compile
