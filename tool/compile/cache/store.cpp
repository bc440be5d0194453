#include "compile/cache/store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <zstd.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "compile/cache/record.h"
#include "util/diagnostic.h"
#include "util/process.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

constexpr uint64_t default_size_limit = 10'000'000'000;
constexpr size_t checksum_size = 16;
// Evicting below the limit keeps the next scan far away.
constexpr uint64_t percent_kept = 80;

fs::path default_folder() {
  const auto setting = [](const char* name) { return environment_variable(name).value_or(""); };
  if (const auto folder = setting("CUBINET_CACHE_DIR"); !folder.empty())
    return fs::absolute(folder);
  if (const auto folder = setting("XDG_CACHE_HOME"); !folder.empty()) return folder + "/cubinet";
  if (const auto home = setting("HOME"); !home.empty()) return home + "/.cache/cubinet";
  return {};
}

uint64_t configured_size_limit() {
  const std::string setting = environment_variable("CUBINET_CACHE_SIZE").value_or("");
  if (setting.empty()) return default_size_limit;
  if (const auto size = parse_cache_size(setting)) return *size;
  throw Error({.code = code::usage,
               .problem = fmt::format("CUBINET_CACHE_SIZE is `{}`, not a size", setting),
               .helps = {"give a size with its unit, such as `500M` or `20G`"}});
}

std::string checksum_of(const Digest& key, std::string_view frame) {
  return RecordWriter().add(Hasher().add(key).add(digest_of(frame)).finish()).bytes();
}

std::optional<std::string> unpack(const Digest& key, std::string_view file) {
  if (file.size() < checksum_size) return std::nullopt;
  const std::string_view frame = file.substr(checksum_size);
  if (!file.starts_with(checksum_of(key, frame))) return std::nullopt;
  std::string value(ZSTD_getFrameContentSize(frame.data(), frame.size()), '\0');
  if (ZSTD_decompress(value.data(), value.size(), frame.data(), frame.size()) != value.size())
    return std::nullopt;
  return value;
}

struct EntryFile {
  std::pair<time_t, long> used;
  uint64_t size;
  fs::path path;
};

// Files that a killed writer left are included, so that they are evicted in their turn.
std::vector<EntryFile> list_entries(const fs::path& folder) {
  std::vector<EntryFile> files;
  if (folder.empty()) return files;
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder / "entries", error), end; !error && at != end;
       at.increment(error)) {
    struct stat status{};
    if (lstat(at->path().c_str(), &status) == 0 && S_ISREG(status.st_mode))
      files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                       static_cast<uint64_t>(status.st_size),
                       at->path()});
  }
  return files;
}

}  // namespace

std::optional<uint64_t> parse_cache_size(std::string_view text) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  std::string unit = lowercase(trim(text.substr(end - text.data())));
  if (error != std::errc() || !(number >= 0) || (unit.empty() && number != 0)) return std::nullopt;
  if (unit.ends_with('b')) unit.pop_back();
  if (!unit.empty()) {
    const size_t power = std::string_view("kmgt").find(unit[0]);
    if (power == std::string_view::npos || (unit.size() > 1 && unit.substr(1) != "i"))
      return std::nullopt;
    number *= std::pow(unit.size() > 1 ? 1024 : 1000, power + 1);
  }
  return number < 1e18 ? std::optional(static_cast<uint64_t>(number)) : std::nullopt;
}

Store::Store() : Store(default_folder(), configured_size_limit()) {}

Store::Store(fs::path folder, uint64_t size_limit)
    : folder_(std::move(folder)), size_limit_(size_limit) {}

fs::path Store::entry_path(const Digest& key) const {
  const std::string name = key.hex();
  return folder_ / "entries" / name.substr(0, 2) / name.substr(2);
}

std::optional<std::string> Store::get(const Digest& key) {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = entry_path(key);
  const auto file = try_read_file(path);
  if (!file) return std::nullopt;
  auto value = unpack(key, *file);
  if (value)
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  else
    count(counter::damaged);
  return value;
}

void Store::put(const Digest& key, std::string_view value) {
  if (folder_.empty() || size_limit_ == 0) return;
  std::string frame(ZSTD_compressBound(value.size()), '\0');
  const size_t size = ZSTD_compress(frame.data(), frame.size(), value.data(), value.size(), 1);
  if (ZSTD_isError(size) != 0) return;
  frame.resize(size);
  try {
    AtomicFile file(entry_path(key), AtomicFile::Durability::quick);
    file.write(checksum_of(key, frame));
    file.write(frame);
    file.commit();
    count(counter::stored_bytes, checksum_size + size);
  } catch (const Error&) {
    count(counter::write_failed);
  }
}

void Store::count(const std::string& counter, uint64_t amount) {
  const std::scoped_lock lock(mutex_);
  unsaved_[counter] += amount;
}

void Store::flush() noexcept {
  const std::scoped_lock lock(mutex_);
  if (folder_.empty() || unsaved_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  update_counters(folder_ / "counters", [&](Counters& counters) {
    // Without a running total, which may have been lost, only a scan tells the size.
    const bool size_is_known = counters.contains(counter::stored_bytes);
    for (const auto& [name, amount] : unsaved_) counters[name] += amount;
    if (!size_is_known) counters[counter::stored_bytes] = usage().bytes;
    if (counters[counter::stored_bytes] > size_limit_)
      counters[counter::evicted] += evict(size_limit_ / 100 * percent_kept, counters).entries;
  });
  unsaved_.clear();
}

Counters Store::counters() const {
  return folder_.empty() ? Counters() : read_counters(folder_ / "counters");
}

void Store::reset_counters() {
  if (!folder_.empty()) update_counters(folder_ / "counters", &Counters::clear);
}

Store::Usage Store::usage() const {
  Usage usage;
  for (const EntryFile& file : list_entries(folder_))
    usage = {usage.entries + 1, usage.bytes + file.size};
  return usage;
}

Store::Usage Store::shrink_to(uint64_t bytes) {
  Usage removed;
  if (!folder_.empty())
    update_counters(folder_ / "counters", [&](Counters& all) { removed = evict(bytes, all); });
  return removed;
}

Store::Usage Store::evict(uint64_t bytes, Counters& counters) const {
  std::vector<EntryFile> files = list_entries(folder_);
  std::ranges::sort(files, std::greater(), &EntryFile::used);
  Usage removed;
  uint64_t seen = 0;
  for (const EntryFile& file : files) {
    seen += file.size;
    if (std::error_code ignored; (seen > bytes || bytes == 0) && fs::remove(file.path, ignored))
      removed = {removed.entries + 1, removed.bytes + file.size};
  }
  counters[counter::stored_bytes] = seen - removed.bytes;
  return removed;
}

}  // namespace cubinet::compile
