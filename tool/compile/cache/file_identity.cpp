#include "compile/cache/file_identity.h"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>

#include "compile/cache/key.h"
#include "compile/cache/record.h"
#include "util/diagnostic.h"

namespace cubinet::compile {
namespace {

constexpr uint64_t second = 1'000'000'000;
constexpr uint64_t large_file = 500'000;

FileTime nanoseconds(const timespec& time) {
  return static_cast<uint64_t>(time.tv_sec) * second + static_cast<uint64_t>(time.tv_nsec);
}

Stamp to_stamp(const struct stat& status) {
  return {static_cast<uint64_t>(status.st_size), status.st_ino, nanoseconds(status.st_mtim),
          nanoseconds(status.st_ctim), S_ISDIR(status.st_mode)};
}

bool steps_changed_since(const fs::path& path, FileTime time, int links_left) {
  fs::path prefix;
  for (const fs::path& part : path) {
    prefix /= part;
    struct stat status{};
    if (lstat(prefix.c_str(), &status) != 0) return false;
    const Stamp stamp = to_stamp(status);
    // A new entry sets both of a folder's times; moving the folder sets only one.
    if (stamp.is_folder && stamp.changed_since(time) && stamp.changed != stamp.modified)
      return true;
    if (!S_ISLNK(status.st_mode)) continue;
    std::error_code ignored;
    const fs::path target = prefix.parent_path() / fs::read_symlink(prefix, ignored);
    if (stamp.changed_since(time) || links_left == 0 ||
        steps_changed_since(target, time, links_left - 1))
      return true;
  }
  return false;
}

}  // namespace

FileTime file_time_now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return nanoseconds(now);
}

bool Stamp::changed_since(FileTime time) const {
  return changed + (changed % second == 0 ? 2 * second : 0) >= time;
}

uint64_t Stamp::hash() const {
  const uint64_t fields[] = {size, inode, modified, changed};
  return digest_of({reinterpret_cast<const char*>(fields), sizeof fields}).low;
}

std::optional<Stamp> stamp_of(const char* path) {
  struct stat status{};
  return stat(path, &status) == 0 ? std::optional(to_stamp(status)) : std::nullopt;
}

bool any_changed_since(const std::vector<std::string>& files, FileTime time) {
  return std::ranges::any_of(files, [&](const std::string& file) {
    const auto stamp = stamp_of(file.c_str());
    return !stamp || stamp->changed_since(time) || route_changed_since(file, time);
  });
}

bool route_changed_since(const fs::path& path, FileTime time) {
  return steps_changed_since(path, time, /*links_left=*/8);
}

std::optional<Digest> file_digest(const fs::path& path, Store& store) {
  const FileTime started = file_time_now();
  const auto stamp = stamp_of(path.c_str());
  if (!stamp) return std::nullopt;
  if (stamp->size < large_file) {
    const auto bytes = try_read_file(path);
    return bytes ? std::optional(digest_of(*bytes)) : std::nullopt;
  }

  const Digest key = Key("file digest").add(path.native(), Digest{stamp->hash()}).digest();
  if (const auto known = store.get(key)) return RecordReader(*known).digest();
  try {
    const Digest digest = digest_of(MappedFile(path).bytes());
    const auto after = stamp_of(path.c_str());
    if (after && after->hash() == stamp->hash() && !after->changed_since(started))
      store.put(key, RecordWriter().add(digest).bytes());
    return digest;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace cubinet::compile
