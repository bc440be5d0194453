#include "compile/cache/snapshot.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>

#include "compile/cache/record.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// Matches no real stamp, so that the contents are always compared.
constexpr uint64_t no_stamp = 0;
constexpr FileTime any_time = UINT64_MAX;
constexpr std::string_view snapshot_format = "snapshot 4";
// GCC takes `a.h.gch` in place of `a.h`.
constexpr std::string_view precompiled_ending = ".gch";

std::string locate(std::string_view path, const Checkout& checkout) {
  return path.starts_with('/') ? std::string(path)
                               : checkout.directory.native() + '/' + std::string(path);
}

std::string_view folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : path.substr(0, std::max<size_t>(slash, 1));
}

// The entries of a folder that have one of the names, with their types. The names are in lower
// case, since some file systems ignore it.
struct Listing {
  std::map<std::string, unsigned char> types;
  bool is_forbidden = false;  // though its files may be open to us

  Listing(const std::string& folder, const Names& names) {
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
    is_forbidden = !stream && errno == EACCES && access(folder.c_str(), X_OK) == 0;
    while (const dirent* entry = stream ? readdir(stream.get()) : nullptr) {
      std::string name = lowercase(entry->d_name);
      if (name.ends_with(precompiled_ending)) name.resize(name.size() - precompiled_ending.size());
      if (names.contains(name)) types.emplace(entry->d_name, entry->d_type);
    }
  }

  // `8/a.h/4/sys/`, since no name holds a slash.
  std::string text() const {
    std::string all = is_forbidden ? "forbidden" : "";
    for (const auto& [name, type] : types) all += std::to_string(type) + '/' + name + '/';
    return all;
  }
};

// Which files of equal contents `#pragma once` would take for the same file.
class Duplicates {
 public:
  void add(const Digest& contents, const Stamp& stamp) {
    constexpr uint64_t nanoseconds = 1'000'000'000;
    const size_t index = count_++;
    hasher_.add(by_inode_.try_emplace({contents, stamp.inode}, index).first->second);
    hasher_.add(
        by_time_.try_emplace({contents, stamp.modified / nanoseconds}, index).first->second);
  }
  Digest digest() const { return hasher_.finish(); }

 private:
  std::map<std::pair<Digest, uint64_t>, size_t> by_inode_;
  std::map<std::pair<Digest, uint64_t>, size_t> by_time_;
  size_t count_ = 0;
  Hasher hasher_;
};

// Every spelling that could have led to one of the sources, and every folder that
// such a spelling is looked up from.
struct Lookups {
  Names roots;
  Names headers;

  void add(const Reads& reads) {
    headers.insert(reads.wanted.begin(), reads.wanted.end());
    for (const std::string& folder : reads.search_path) {
      roots.insert(folder);
      // GCC spells a system header without links, if that is shorter.
      if (folder.starts_with('/')) roots.insert(real_path(folder));
    }
    roots.erase("");
    roots.emplace(".");  // `-include` looks here first
    for (const std::string& source : reads.sources)
      if (const std::string_view folder = folder_of(source); !folder.empty()) roots.emplace(folder);
    for (const std::string_view source : reads.sources) {
      if (!source.starts_with('/')) headers.emplace(source);
      for (size_t slash = 0; (slash = source.find('/', slash + 1)) != std::string_view::npos;) {
        const std::string_view root = source.substr(0, slash);
        if (roots.contains(root) || roots.contains(source.substr(0, slash + 1)))
          headers.emplace(source.substr(slash + 1));
      }
    }
  }

  Names names() const {
    Names all;
    for (const std::string& header : headers)
      for (const std::string_view name : split(header, "/")) all.insert(lowercase(name));
    all.erase(".");
    all.erase("..");
    return all;
  }

  // A folder that does not exist is watched through its parent, unless it is a root.
  Names folders(const Checkout& checkout) const {
    Names below;
    Names all = roots;
    for (const std::string& header : headers) {
      if (header.starts_with('/')) all.emplace(folder_of(header));
      for (auto folder = folder_of(header); !header.starts_with('/') && !folder.empty();) {
        below.emplace(folder);
        folder = folder_of(folder);
      }
    }
    for (const std::string& root : roots) {
      // In order, a folder comes after its parent.
      for (const std::string& folder : below) {
        const std::string path = root + '/' + folder;
        if (!all.contains(folder_of(path))) continue;
        const auto stamp = stamp_of(locate(path, checkout).c_str());
        if (stamp && stamp->is_folder) all.insert(path);
      }
    }
    return all;
  }
};

class Recorder {
 public:
  Recorder(const Reads& reads, FileTime started, const Checkout& checkout)
      : reads_(reads), started_(started), checkout_(checkout) {}

  std::optional<std::string> take() {
    if (!add_sources() || !add_files(reads_.tools, nullptr)) return std::nullopt;
    lookups_.add(reads_);
    links_.insert(reads_.search_path.begin(), reads_.search_path.end());
    if (!reads_.driver.empty()) links_.insert(reads_.driver);
    if (!add_folders() || !add_files(copies_, &duplicates_) || !add_links() || !add_watched())
      return std::nullopt;
    record_.add(duplicates_.digest());
    return RecordWriter()
               .add(snapshot_format)
               .add(names_base_ ? list_in_words(checkout_.paths.folders()) : "")
               .bytes() +
           record_.bytes();
  }

 private:
  // Stamped after reading, so that an edit at any moment until now shows.
  std::optional<Stamp> add_file(const std::string& file, const Digest& digest, bool is_dated) {
    const std::string path = locate(file, checkout_);
    const auto stamp = stamp_of(path.c_str());
    if (!stamp || stamp->changed_since(started_) || route_changed_since(path, started_))
      return std::nullopt;
    record_.add(checkout_.paths.to_portable(file)).add(stamp->hash());
    record_.add(digest).add(is_dated ? stamp->modified : any_time);
    return stamp;
  }

  // A copy of such a source elsewhere would still include this checkout's file.
  bool names_base(std::string_view text) const {
    return std::ranges::any_of(checkout_.paths.folders(), [&](const std::string& base) {
      return search(text, '"' + base + '/') || search(text, '<' + base + '/');
    });
  }

  // As `../env/include` does, which would not follow that folder to another place.
  void note_way_into_added_folder(const std::string& path) {
    const PortablePaths& paths = checkout_.paths;
    if (paths.has_added() && paths.added_folder_of(path).empty())
      names_base_ = names_base_ || !paths.added_folder_of(real_path(path)).empty();
  }

  bool add_sources() {
    HeaderNames names;
    names.read(reads_.preamble);
    record_.add(reads_.sources.size());
    for (const std::string& file : reads_.sources) {
      const std::string path = locate(file, checkout_);
      const auto text = try_read_file(path);
      if (!text) return false;
      const Digest digest = digest_of(*text);
      // Line information gives the files of a temporary folder a fixed time.
      const bool is_dated = reads_.dated && checkout_.paths.added_folder_of(path).empty();
      const auto stamp = add_file(file, digest, is_dated);
      if (!stamp) return false;
      names.read(*text);
      names_base_ = names_base_ || names_base(*text);
      duplicates_.add(digest, *stamp);
      by_size_.emplace(stamp->size, Source{path, stamp->inode, digest});
    }
    return names.add_to(lookups_.headers);
  }

  bool add_files(const std::vector<std::string>& files, Duplicates* duplicates) {
    record_.add(files.size());
    return std::ranges::all_of(files, [&](const std::string& file) {
      const auto digest = file_digest(locate(file, checkout_), checkout_.store);
      const auto stamp = digest ? add_file(file, *digest, false) : std::nullopt;
      if (stamp && duplicates) duplicates->add(*digest, *stamp);
      return stamp.has_value();
    });
  }

  bool add_folders() {
    const Names folders = lookups_.folders(checkout_);
    const Names names = lookups_.names();
    record_.add(join({names.begin(), names.end()}, "/")).add(folders.size());
    for (const std::string& folder : folders) {
      const std::string path = locate(folder, checkout_);
      note_way_into_added_folder(path);
      const Listing listing(path, names);
      if (listing.is_forbidden) return false;
      for (const auto& [name, type] : listing.types)
        if (!examine_entry(folder + '/' + name, type)) return false;
      const auto stamp = stamp_of(path.c_str());
      const bool settled = stamp && !stamp->changed_since(started_);
      record_.add(checkout_.paths.to_portable(folder)).add(settled ? stamp->hash() : no_stamp);
      record_.add(listing.text());
    }
    return true;
  }

  // Returns false for a file that the compile may or may not have seen.
  bool examine_entry(const std::string& entry, unsigned char type) {
    const std::string path = locate(entry, checkout_);
    if (std::error_code ignored;
        type == DT_LNK || (type == DT_UNKNOWN && fs::is_symlink(path, ignored)))
      links_.insert(entry);
    const auto stamp = stamp_of(path.c_str());
    if (!stamp) return true;
    const bool is_precompiled = entry.ends_with(precompiled_ending);
    if (stamp->is_folder) return !is_precompiled;
    if (is_precompiled || is_copy_of_a_source(path, *stamp)) copies_.push_back(entry);
    return !stamp->changed_since(started_);
  }

  // A hard link is a copy, since an editor parts the two. Another spelling of a source is not.
  bool is_copy_of_a_source(const std::string& path, const Stamp& stamp) const {
    const auto [first, last] = by_size_.equal_range(stamp.size);
    const bool is_a_source = std::any_of(first, last, [&](const auto& entry) {
      const Source& source = entry.second;
      return source.inode == stamp.inode &&
             (source.path == path || real_path(source.path) == real_path(path));
    });
    if (first == last || is_a_source) return false;
    const auto digest = file_digest(path, checkout_.store);
    return std::any_of(first, last,
                       [&](const auto& entry) { return entry.second.digest == digest; });
  }

  // The names of the sources do not always show the links that led to them.
  bool add_links() {
    record_.add(links_.size());
    return std::ranges::all_of(links_, [&](const std::string& link) {
      const std::string path = locate(link, checkout_);
      const auto stamp = stamp_of(path.c_str());
      note_way_into_added_folder(path);
      // Two installations may share the driver's inode.
      const bool stamp_suffices = stamp && link != reads_.driver;
      record_.add(checkout_.paths.to_portable(link)).add(stamp_suffices ? stamp->hash() : no_stamp);
      record_.add(checkout_.paths.to_portable(real_path(path).native()));
      return !route_changed_since(path, started_);
    });
  }

  bool add_watched() {
    record_.add(reads_.watched.size());
    return std::ranges::all_of(reads_.watched, [&](const std::string& file) {
      const auto stamp = stamp_of(locate(file, checkout_).c_str());
      record_.add(checkout_.paths.to_portable(file)).add(stamp.value_or(Stamp()).hash());
      return !stamp || !stamp->changed_since(started_);
    });
  }

  struct Source {
    std::string path;
    uint64_t inode;
    Digest digest;
  };

  const Reads& reads_;
  FileTime started_;
  const Checkout& checkout_;
  RecordWriter record_;
  Lookups lookups_;
  bool names_base_ = false;
  std::multimap<uint64_t, Source> by_size_;
  std::vector<std::string> copies_;  // copies of sources, and precompiled headers
  Duplicates duplicates_;
  Names links_;
};

bool has_stamp(const std::string& path, uint64_t expected) {
  const auto stamp = stamp_of(path.c_str());
  return stamp && stamp->hash() == expected;
}

// Each step reads its part of the record, and returns false at the first change.
class Checker {
 public:
  Checker(std::string_view snapshot, const Checkout& checkout, std::string& change)
      : record_(snapshot), checkout_(checkout), change_(change) {}

  bool check(Reads& reads) {
    if (record_.view() != snapshot_format) return differs("the cache's format changed");
    if (const std::string_view base = record_.view();
        !base.empty() && base != list_in_words(checkout_.paths.folders()))
      return differs("a source names the folder `{}`", base);
    std::vector<std::string> copies;
    return check_files(reads.sources, &duplicates_) && check_files(reads.tools, nullptr) &&
           check_folders() && check_files(copies, &duplicates_) && check_links() &&
           check_watched() &&
           (record_.digest() == duplicates_.digest() ||
            differs("`#pragma once` would take other headers for the same"));
  }

 private:
  bool differs(std::string_view format, std::string_view name = {}) {
    change_ = fmt::format(fmt::runtime(format), name);
    return false;
  }

  std::string next_name() { return checkout_.paths.to_local(record_.view()); }

  bool check_files(std::vector<std::string>& files, Duplicates* duplicates) {
    for (uint64_t count = record_.number(); count > 0; --count) {
      const std::string& name = files.emplace_back(next_name());
      const std::string path = locate(name, checkout_);
      const uint64_t expected_stamp = record_.number();
      const Digest digest = record_.digest();
      const FileTime time = record_.number();
      const auto stamp = stamp_of(path.c_str());
      if (!stamp) return differs("`{}` is gone", name);
      if (stamp->hash() != expected_stamp && file_digest(path, checkout_.store) != digest)
        return differs("`{}` changed", name);
      if (time != any_time && time != stamp->modified)
        return differs("the time of `{}` changed, which line information records", name);
      if (duplicates) duplicates->add(digest, *stamp);
    }
    return true;
  }

  bool check_folders() {
    const std::string_view joined_names = record_.view();
    Names names;
    for (uint64_t count = record_.number(); count > 0; --count) {
      const std::string folder = next_name();
      const std::string path = locate(folder, checkout_);
      const uint64_t stamp = record_.number();
      const std::string_view before = record_.view();
      if (has_stamp(path, stamp)) continue;
      if (names.empty())
        for (const std::string_view name : split(joined_names, "/"))
          names.emplace_hint(names.end(), name);
      const Listing listing(path, names);
      if (listing.text() == before) continue;
      for (const auto& [name, type] : listing.types)
        if (!contains(before, '/' + name + '/'))
          return differs("`{}` is new on the include path", folder + '/' + name);
      return differs("the headers in `{}` are not the same", folder);
    }
    return true;
  }

  bool check_links() {
    for (uint64_t count = record_.number(); count > 0; --count) {
      const std::string link = next_name();
      const std::string path = locate(link, checkout_);
      const uint64_t stamp = record_.number();
      const std::string destination = next_name();
      if (!has_stamp(path, stamp) && real_path(path).native() != destination)
        return differs("`{}` leads elsewhere", link);
    }
    return true;
  }

  bool check_watched() {
    for (uint64_t count = record_.number(); count > 0; --count) {
      const std::string name = next_name();
      if (stamp_of(locate(name, checkout_).c_str()).value_or(Stamp()).hash() != record_.number())
        return differs("`{}` appeared or changed", name);
    }
    return true;
  }

  RecordReader record_;
  const Checkout& checkout_;
  std::string& change_;
  Duplicates duplicates_;
};

// Copies a snapshot, and gives each file and folder the stamp that `stamp_for` has for its name.
class Restamper {
 public:
  using StampFor = std::function<uint64_t(std::string_view name)>;

  Restamper(std::string_view snapshot, StampFor stamp_for)
      : from_(snapshot), stamp_for_(std::move(stamp_for)) {}

  std::string copy() {
    if (copy_text() != snapshot_format) return to_.bytes();
    copy_text();   // the base
    copy_files();  // the sources
    copy_files();  // the tools
    copy_folders();
    copy_files();  // the copies
    copy_links();
    copy_watched();
    return to_.add(from_.digest()).bytes();
  }

 private:
  std::string_view copy_text() {
    const std::string_view text = from_.view();
    to_.add(text);
    return text;
  }

  uint64_t copy_number() {
    const uint64_t number = from_.number();
    to_.add(number);
    return number;
  }

  void replace_stamp(uint64_t stamp) {
    from_.number();
    to_.add(stamp);
  }

  void copy_files() {
    for (uint64_t count = copy_number(); count > 0; --count) {
      replace_stamp(stamp_for_(copy_text()));
      to_.add(from_.digest());
      copy_number();
    }
  }

  void copy_folders() {
    copy_text();
    for (uint64_t count = copy_number(); count > 0; --count) {
      replace_stamp(stamp_for_(copy_text()));
      copy_text();
    }
  }

  // The record does not say which is the driver, for which no stamp suffices.
  void copy_links() {
    for (uint64_t count = copy_number(); count > 0; --count) {
      copy_text();
      replace_stamp(no_stamp);
      copy_text();
    }
  }

  // These are known by nothing but their stamps, so only their absence carries over.
  void copy_watched() {
    for (uint64_t count = copy_number(); count > 0; --count) {
      copy_text();
      const uint64_t stamp = from_.number();
      to_.add(stamp == Stamp().hash() ? stamp : no_stamp);
    }
  }

  RecordReader from_;
  RecordWriter to_;
  StampFor stamp_for_;
};

}  // namespace

std::optional<std::string> take_snapshot(const Reads& reads, FileTime started,
                                         const Checkout& checkout) {
  return Recorder(reads, started, checkout).take();
}

std::optional<Reads> check_snapshot(std::string_view snapshot, const Checkout& checkout,
                                    std::string& change) {
  Reads reads;
  if (!Checker(snapshot, checkout, change).check(reads)) return std::nullopt;
  return reads;
}

std::optional<std::string> adopt_snapshot(std::string_view snapshot, const Checkout& checkout,
                                          std::string& change) {
  const FileTime started = file_time_now();
  const std::string bare = Restamper(snapshot, [](std::string_view) { return no_stamp; }).copy();
  if (!check_snapshot(bare, checkout, change)) return std::nullopt;
  // A stamp may stand for what was just compared only if it is older than the comparison.
  const auto settled_stamp = [&](std::string_view name) {
    const std::string path = locate(checkout.paths.to_local(name), checkout);
    const auto stamp = stamp_of(path.c_str());
    const bool is_settled =
        stamp && !stamp->changed_since(started) && !route_changed_since(path, started);
    return is_settled ? stamp->hash() : no_stamp;
  };
  return Restamper(bare, settled_stamp).copy();
}

}  // namespace cubinet::compile
