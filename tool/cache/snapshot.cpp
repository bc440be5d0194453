#include "cache/snapshot.h"

#include <dirent.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "cache/record.h"
#include "support/text.h"

namespace cubinet {
namespace {

// Matches no real stamp, so that the contents are always compared.
constexpr uint64_t no_stamp = 0;

std::string locate(std::string_view path, const Site& site) {
  return path.starts_with('/') ? std::string(path)
                               : site.directory.native() + '/' + std::string(path);
}

std::string_view folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : path.substr(0, std::max<size_t>(slash, 1));
}

// Where a path leads, through any links; empty if nowhere.
std::string destination_of(const std::string& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

// The entries of a folder that have one of the names, with their types.
struct Listing {
  std::map<std::string, unsigned char> types;

  Listing(const std::string& folder, const Names& names) {
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
    while (const dirent* entry = stream ? readdir(stream.get()) : nullptr)
      if (names.contains(std::string_view(entry->d_name)))
        types.emplace(entry->d_name, entry->d_type);
  }

  Digest digest() const {
    Hasher hasher;
    for (const auto& [name, type] : types) hasher.add(name).add(type);
    return hasher.finish();
  }
};

Digest dated(const Digest& digest, const Stamp& stamp) {
  return Hasher().add(digest).add(stamp.modified).finish();
}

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
      if (folder.starts_with('/')) roots.insert(destination_of(folder));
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
      for (const std::string_view name : split(header, "/")) all.emplace(name);
    all.erase(".");
    all.erase("..");
    return all;
  }

  // A folder that does not exist is watched through its parent, unless it is a root.
  Names folders(const Site& site) const {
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
        const auto stamp = stamp_of(locate(path, site).c_str());
        if (stamp && stamp->is_folder) all.insert(path);
      }
    }
    return all;
  }
};

class Recorder {
 public:
  Recorder(const Reads& reads, FileTime started, const Site& site)
      : reads_(reads), started_(started), site_(site) {}

  std::optional<std::string> take() {
    if (!add_sources() || !add_files(reads_.tools)) return std::nullopt;
    lookups_.add(reads_);
    links_.insert(reads_.search_path.begin(), reads_.search_path.end());
    if (!add_folders() || !add_files(twins_) || !add_links()) return std::nullopt;
    return RecordWriter().add(names_base_ ? site_.paths.base() : "").bytes() + record_.bytes();
  }

 private:
  // Stamped after reading, so that an edit at any moment until now shows.
  bool add_file(const std::string& file, const Digest& digest, bool is_dated) {
    const std::string path = locate(file, site_);
    const auto stamp = stamp_of(path.c_str());
    if (!stamp || stamp->changed_since(started_) || route_changed_since(path, started_))
      return false;
    record_.add(site_.paths.to_portable(file)).add(stamp->hash());
    record_.add(is_dated ? 1 : 0).add(is_dated ? dated(digest, *stamp) : digest);
    inodes_.insert(stamp->inode);
    by_size_.emplace(stamp->size, digest);
    return true;
  }

  bool add_sources() {
    record_.add(reads_.sources.size());
    return std::ranges::all_of(reads_.sources, [&](const std::string& file) {
      const auto text = try_read_file(locate(file, site_));
      if (!text || !add_header_names(*text, lookups_.headers)) return false;
      // A copy of this source elsewhere would still include this checkout's file.
      const std::string& base = site_.paths.base();
      names_base_ =
          names_base_ ||
          (!base.empty() && (search(*text, '"' + base + '/') || search(*text, '<' + base + '/')));
      return add_file(file, digest_of(*text), reads_.dated);
    });
  }

  bool add_files(const std::vector<std::string>& files) {
    record_.add(files.size());
    return std::ranges::all_of(files, [&](const std::string& file) {
      const auto digest = file_digest(locate(file, site_), site_.store);
      return digest && add_file(file, *digest, false);
    });
  }

  bool add_folders() {
    const Names folders = lookups_.folders(site_);
    const Names names = lookups_.names();
    record_.add(join({names.begin(), names.end()}, "/")).add(folders.size());
    for (const std::string& folder : folders) {
      const std::string path = locate(folder, site_);
      const Listing listing(path, names);
      for (const auto& [name, type] : listing.types)
        if (!examine_entry(folder + '/' + name, type)) return false;
      const auto stamp = stamp_of(path.c_str());
      const bool settled = stamp && !stamp->changed_since(started_);
      record_.add(site_.paths.to_portable(folder)).add(settled ? stamp->hash() : no_stamp);
      record_.add(listing.digest());
    }
    return true;
  }

  // Returns false for a file that the compile may or may not have seen.
  bool examine_entry(const std::string& entry, unsigned char type) {
    const std::string path = locate(entry, site_);
    if (std::error_code ignored;
        type == DT_LNK || (type == DT_UNKNOWN && fs::is_symlink(path, ignored)))
      links_.insert(entry);
    const auto stamp = stamp_of(path.c_str());
    if (!stamp || stamp->is_folder || inodes_.contains(stamp->inode)) return true;
    // `#pragma once` skips a copy of a header without a word, until the two differ.
    const auto [first, last] = by_size_.equal_range(stamp->size);
    if (first != last) {
      const auto digest = file_digest(path, site_.store);
      if (std::any_of(first, last, [&](const auto& source) { return source.second == digest; }))
        twins_.push_back(entry);
    }
    return !stamp->changed_since(started_);
  }

  // The names of the sources do not always show the links that led to them.
  bool add_links() {
    record_.add(links_.size());
    return std::ranges::all_of(links_, [&](const std::string& link) {
      const std::string path = locate(link, site_);
      const auto stamp = stamp_of(path.c_str());
      record_.add(site_.paths.to_portable(link)).add(stamp ? stamp->hash() : no_stamp);
      record_.add(site_.paths.to_portable(destination_of(path)));
      return !route_changed_since(path, started_);
    });
  }

  const Reads& reads_;
  FileTime started_;
  const Site& site_;
  RecordWriter record_;
  Lookups lookups_;
  bool names_base_ = false;
  std::set<uint64_t> inodes_;
  std::multimap<uint64_t, Digest> by_size_;
  std::vector<std::string> twins_;
  Names links_;
};

bool has_stamp(const std::string& path, uint64_t expected) {
  const auto stamp = stamp_of(path.c_str());
  return stamp && stamp->hash() == expected;
}

bool check_files(RecordReader& record, const Site& site, std::vector<std::string>& files) {
  for (uint64_t count = record.number(); count > 0; --count) {
    files.push_back(site.paths.to_local(record.view()));
    const std::string path = locate(files.back(), site);
    const uint64_t expected_stamp = record.number();
    const bool is_dated = record.number() != 0;
    const Digest expected = record.digest();
    const auto stamp = stamp_of(path.c_str());
    if (stamp && stamp->hash() == expected_stamp) continue;
    const auto digest = stamp ? file_digest(path, site.store) : std::nullopt;
    if (!digest || (is_dated ? dated(*digest, *stamp) : *digest) != expected) return false;
  }
  return true;
}

bool check_folders(RecordReader& record, const Site& site) {
  const std::string_view joined_names = record.view();
  Names names;
  for (uint64_t count = record.number(); count > 0; --count) {
    const std::string path = locate(site.paths.to_local(record.view()), site);
    const uint64_t stamp = record.number();
    const Digest digest = record.digest();
    if (has_stamp(path, stamp)) continue;
    if (names.empty())
      for (const std::string_view name : split(joined_names, "/"))
        names.emplace_hint(names.end(), name);
    if (Listing(path, names).digest() != digest) return false;
  }
  return true;
}

bool check_links(RecordReader& record, const Site& site) {
  for (uint64_t count = record.number(); count > 0; --count) {
    const std::string path = locate(site.paths.to_local(record.view()), site);
    const uint64_t stamp = record.number();
    const std::string destination = site.paths.to_local(record.view());
    if (!has_stamp(path, stamp) && destination_of(path) != destination) return false;
  }
  return true;
}

}  // namespace

std::optional<std::string> take_snapshot(const Reads& reads, FileTime started, const Site& site) {
  return Recorder(reads, started, site).take();
}

std::optional<Reads> check_snapshot(std::string_view snapshot, const Site& site) {
  RecordReader record(snapshot);
  if (const std::string_view base = record.view(); !base.empty() && base != site.paths.base())
    return std::nullopt;
  Reads reads;
  std::vector<std::string> twins;
  if (check_files(record, site, reads.sources) && check_files(record, site, reads.tools) &&
      check_folders(record, site) && check_files(record, site, twins) && check_links(record, site))
    return reads;
  return std::nullopt;
}

}  // namespace cubinet
