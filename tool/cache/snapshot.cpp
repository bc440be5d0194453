#include "cache/snapshot.h"

#include <dirent.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <set>

#include "cache/record.h"
#include "support/text.h"

namespace cubinet {
namespace {

using Names = std::set<std::string, std::less<>>;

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

template <typename Visit>
void for_each_match(std::string_view text, std::string_view needle, Visit visit) {
  const char* const end = text.data() + text.size();
  for (const void* at = text.data(); at;) {
    const char* const from = static_cast<const char*>(at);
    at = memmem(from, end - from, needle.data(), needle.size());
    if (!at) break;
    visit(static_cast<size_t>(static_cast<const char*>(at) - text.data()));
    at = static_cast<const char*>(at) + 1;
  }
}

// The logical line up to `at`, from its first visible character.
std::string_view line_before(std::string_view text, size_t at) {
  size_t start = text.rfind('\n', at);
  while (start != std::string_view::npos && start > 2 &&
         (text[start - 1] == '\\' || text.substr(start - 2, 2) == "\\\r"))
    start = text.rfind('\n', start - 1);
  return trim(text.substr(start + 1, at - start - 1));
}

// `if` for a line that starts with `#  if`; empty for a line that is no directive.
std::string_view directive_of(std::string_view line) {
  if (!line.starts_with('#')) return {};
  line = trim(line.substr(1));
  return line.substr(0, line.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
}

// Adds every header name in parentheses in a directive, since `__has_include` is
// often wrapped in a macro. Returns false if what the file reads cannot be known.
bool add_probed_headers(std::string_view text, Names& headers) {
  bool knowable = true;
  for (const std::string_view clock : {"__DATE__", "__TIME__", "__TIMESTAMP__"})
    for_each_match(text, clock, [&](size_t) { knowable = false; });

  for (size_t at = 0; (at = text.find('#', at)) != std::string_view::npos; ++at) {
    size_t end = text.find('\n', at);
    while (end != std::string_view::npos && trim(text.substr(end - 1, 1)) == "\\")
      end = text.find('\n', end + 1);
    const std::string_view line = text.substr(at, end - at);
    const std::string_view directive = directive_of(line);
    if (directive == "embed" && line_before(text, at).empty()) knowable = false;
    if (directive != "if" && directive != "elif" && directive != "define") continue;

    for (size_t open = 0; (open = line.find('(', open)) != std::string_view::npos; ++open) {
      const std::string_view rest = trim(line.substr(open + 1));
      const std::string_view macro = trim(line.substr(0, open));
      if (rest.starts_with('<') || rest.starts_with('"')) {
        const std::string_view name = rest.substr(1, rest.find_first_of(">\"", 1) - 1);
        if (name.find_first_of(" \\%\n") == std::string_view::npos) headers.emplace(name);
      } else if (directive != "define" &&
                 (macro.ends_with("__has_include") || macro.ends_with("__has_include_next"))) {
        knowable = false;
      }
    }
    if (end == std::string_view::npos) break;
    at = end;
  }
  return knowable;
}

// The entries of a folder that have one of the names, in order.
std::vector<std::string> list_folder(const std::string& folder, const Names& names) {
  std::vector<std::string> present;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
  while (const dirent* entry = stream ? readdir(stream.get()) : nullptr)
    if (names.contains(std::string_view(entry->d_name))) present.emplace_back(entry->d_name);
  std::ranges::sort(present);
  return present;
}

// Every spelling that could have led to one of the sources, and every folder that
// such a spelling is looked up from.
struct Lookups {
  Names roots;
  Names headers;

  void add(const Reads& reads) {
    roots.insert(reads.search_path.begin(), reads.search_path.end());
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
  Recorder(FileTime started, const Site& site) : started_(started), site_(site) {}

  bool add_files(const std::vector<std::string>& files, Names* probed_headers) {
    record_.add(files.size());
    return std::ranges::all_of(files, [&](const std::string& file) {
      const std::string path = locate(file, site_);
      std::optional<Digest> digest;
      if (!probed_headers)
        digest = file_digest(path, site_.store);
      else if (const auto text = try_read_file(path))
        if (add_probed_headers(*text, *probed_headers)) digest = digest_of(*text);
      // Stamped after reading, so that an edit at any moment until now shows.
      const auto stamp = stamp_of(path.c_str());
      if (!digest || !stamp || stamp->changed_since(started_) || link_changed_since(path, started_))
        return false;
      record_.add(site_.paths.to_portable(file)).add(stamp->hash()).add(*digest);
      return true;
    });
  }

  bool add_folders(const Names& folders, const Names& names) {
    record_.add(join({names.begin(), names.end()}, "/")).add(folders.size());
    return std::ranges::all_of(folders, [&](const std::string& folder) {
      const std::string path = locate(folder, site_);
      const std::vector<std::string> present = list_folder(path, names);
      const auto stamp = stamp_of(path.c_str());
      const bool settled = stamp && !stamp->changed_since(started_);
      const auto is_new_file = [&](const std::string& name) {
        const auto entry = stamp_of((path + '/' + name).c_str());
        return entry && !entry->is_folder && entry->changed_since(started_);
      };
      if (!settled && std::ranges::any_of(present, is_new_file)) return false;
      record_.add(site_.paths.to_portable(folder)).add(settled ? stamp->hash() : no_stamp);
      record_.add(Hasher().add(present).finish());
      return true;
    });
  }

  const std::string& bytes() const { return record_.bytes(); }

 private:
  FileTime started_;
  const Site& site_;
  RecordWriter record_;
};

bool has_stamp(const std::string& path, uint64_t expected) {
  const auto stamp = stamp_of(path.c_str());
  return stamp && stamp->hash() == expected;
}

bool check_files(RecordReader& record, const Site& site, std::vector<std::string>& files) {
  for (uint64_t count = record.number(); count > 0; --count) {
    files.push_back(site.paths.to_local(record.view()));
    const std::string path = locate(files.back(), site);
    const uint64_t stamp = record.number();
    const Digest digest = record.digest();
    if (!has_stamp(path, stamp) && file_digest(path, site.store) != digest) return false;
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
    if (Hasher().add(list_folder(path, names)).finish() != digest) return false;
  }
  return true;
}

}  // namespace

std::optional<std::string> take_snapshot(const Reads& reads, FileTime started, const Site& site) {
  Recorder recorder(started, site);
  Lookups lookups;
  if (!recorder.add_files(reads.sources, &lookups.headers) ||
      !recorder.add_files(reads.tools, nullptr))
    return std::nullopt;
  lookups.add(reads);
  if (!recorder.add_folders(lookups.folders(site), lookups.names())) return std::nullopt;
  return recorder.bytes();
}

std::optional<Reads> check_snapshot(std::string_view snapshot, const Site& site) {
  RecordReader record(snapshot);
  Reads reads;
  if (check_files(record, site, reads.sources) && check_files(record, site, reads.tools) &&
      check_folders(record, site))
    return reads;
  return std::nullopt;
}

}  // namespace cubinet
