#include "compile/cache/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <zstd.h>

#include <algorithm>

#include "compile/cache/record.h"
#include "util/diagnostic.h"
#include "util/settings.h"

namespace cubinet::compile {
namespace {

constexpr size_t checksum_size = 16;
// Evicting below the limit keeps the next scan far away.
constexpr uint64_t percent_kept = 80;

std::string checksum_of(const Digest& key, std::string_view frame) {
  return RecordWriter().add(Hasher().add(key).add(digest_of(frame)).finish()).bytes();
}

std::optional<std::string> decode_entry(const Digest& key, std::string_view file) {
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

Store::Store() : Store(settings().cache_folder(), settings().cache_size()) {}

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
  auto value = decode_entry(key, *file);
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
  make_folders(folder_);
  bool needs_scan = false;
  update_counters(folder_ / "counters", [&](Counters& counters) {
    // Without a running total, which may have been lost, only a scan tells the size.
    needs_scan = !counters.contains(counter::stored_bytes);
    for (const auto& [name, amount] : std::exchange(unsaved_, {})) counters[name] += amount;
    needs_scan = needs_scan || counters[counter::stored_bytes] > size_limit_;
  });
  if (!needs_scan) return;

  // A scan can take seconds. One process makes it, and the others do not wait.
  const Descriptor turn(open((folder_ / "evicting").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (flock(turn.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return;
  if (const Usage removed = evict(size_limit_, size_limit_ / 100 * percent_kept);
      removed.entries > 0)
    update_counters(folder_ / "counters",
                    [&](Counters& all) { all[counter::evicted] += removed.entries; });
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

Store::Usage Store::evict(uint64_t if_over, uint64_t down_to) const {
  if (folder_.empty()) return {};
  const uint64_t counted = counters()[counter::stored_bytes];
  std::vector<EntryFile> files = list_entries(folder_);
  std::ranges::sort(files, {}, &EntryFile::used);
  uint64_t left = 0;
  for (const EntryFile& file : files) left += file.size;
  const bool is_over = left > if_over || if_over == 0;

  Usage removed;
  for (const EntryFile& file : files) {
    if (!is_over || (left <= down_to && down_to > 0)) break;
    if (std::error_code ignored; !fs::remove(file.path, ignored)) continue;
    left -= file.size;
    removed = {removed.entries + 1, removed.bytes + file.size};
  }
  // What others have stored meanwhile may count twice, which only brings the next scan nearer.
  update_counters(folder_ / "counters", [&](Counters& all) {
    uint64_t& total = all[counter::stored_bytes];
    total = left + total - std::min(counted, total);
  });
  return removed;
}

}  // namespace cubinet::compile
