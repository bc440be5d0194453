#include "audit/read/linking.h"

#include <algorithm>
#include <set>
#include <utility>

#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

using State = NeededLibrary::State;

constexpr std::string_view default_folders =
    "lib/x86_64-linux-gnu:usr/lib/x86_64-linux-gnu:lib/aarch64-linux-gnu:"
    "usr/lib/aarch64-linux-gnu:lib64:usr/lib64:lib:usr/lib";

// A toolkit's link stubs have the real libraries' sonames.
bool can_be_loaded(const FoundFile& file) {
  return file.host.provides && !contains('/' + file.location.path, "/stubs/") &&
         (!file.package || file.package->source != Package::Source::cached);
}

std::vector<std::string> symbols_lacking(const NeededLibrary& needed, const FoundFile& provider) {
  std::vector<std::string> lacking = needed.symbols;
  const std::vector<std::string>& exports = provider.host.exports;
  std::erase_if(lacking, [&](auto& name) { return std::ranges::binary_search(exports, name); });
  // With next to no symbols of its own, it only passes calls on to other libraries.
  constexpr size_t few = 8;
  if (lacking.size() == needed.symbols.size() && exports.size() < few) lacking.clear();
  return lacking;
}

class Resolver {
 public:
  Resolver(Inventory& inventory, const std::vector<SetupFile>& setup, const Links& links,
           bool is_read_in_part)
      : inventory_(inventory), links_(links), is_read_in_part_(is_read_in_part) {
    for (size_t i = 0; i < inventory.files.size(); ++i)
      if (can_be_loaded(inventory.files[i]))
        by_stem_[inventory.files[i].host.provides->stem].push_back(i);
    for (const SetupFile& file : setup) {
      if (file.kind == SetupFile::Kind::linker_folders) add_configured_folders(file);
      const auto& [root, path, image] = file.location;
      if (file.kind == SetupFile::Kind::excluded) add_excluded(file.location);
      if (file.kind == SetupFile::Kind::link && parse_cuda_library(last_part_of(path)))
        other_names_.emplace(last_part_of(path), root, links.resolve(root, path));
      const std::string_view folder = folder_of(path);
      if (file.kind == SetupFile::Kind::dynamic_linker && !folder.empty() &&
          std::ranges::count(split(default_folders, ":"), folder.substr(0, folder.size() - 1)) != 0)
        whole_systems_.insert(file.location.root);
    }
  }

  void resolve(FoundFile& file) const {
    if (file.host.libraries.empty()) return;
    file.host.is_on_whole_system = whole_systems_.contains(file.location.root);
    const std::vector<std::string> folders = search_path(file);
    for (NeededLibrary& needed : file.host.libraries) resolve(needed, file, folders);
  }

 private:
  void add_configured_folders(const SetupFile& file) {
    for (const std::string_view line : lines(file.text))
      if (const std::string_view folder = trim(line.substr(0, line.find('#')));
          folder.starts_with('/'))
        (configured_[file.location.root] += folder) += ':';
  }

  void add_excluded(const Location& location) {
    if (const auto library = parse_cuda_library(last_part_of(location.path)))
      excluded_.emplace(library->stem, library->major);
    else
      with_excluded_folders_.insert(location.root);
  }

  std::vector<std::string> search_path(const FoundFile& file) const {
    const auto& [root, path, image] = file.location;
    const std::string all = join(
        {file.host.rpath,
         inventory_.images.contains(image) ? inventory_.images.at(image).variable("LD_LIBRARY_PATH")
                                           : "",
         file.host.runpath, configured_.contains(root) ? configured_.at(root) : "",
         whole_systems_.contains(root) ? std::string(default_folders) : ""},
        ":");
    const std::string origin = '/' + std::string(folder_of(path));
    return transformed(split(all, ":"), [&, &root = root](std::string_view folder) {
      return links_.resolve(
          root, replace_all(replace_all(folder, "${ORIGIN}", origin), "$ORIGIN", origin));
    });
  }

  std::vector<size_t> versions_of(const NeededLibrary& needed, const FoundFile& file) const {
    const auto found = by_stem_.find(needed.library.stem);
    std::vector<size_t> versions = found == by_stem_.end() ? std::vector<size_t>() : found->second;
    const std::string& root = file.location.root;
    const auto keep_if = [&](const auto& is_kept) {
      std::erase_if(versions, [&](size_t i) { return !is_kept(inventory_.files[i]); });
    };
    keep_if([&](const FoundFile& other) {
      return other.machine == file.machine && other.host.is_windows == file.host.is_windows &&
             other.location.image == file.location.image;
    });
    const bool has_its_own = std::ranges::any_of(versions, [&](size_t i) {
      const FoundFile& other = inventory_.files[i];
      return other.location.root == root && !other.host.provides->vendored;
    });
    if (has_its_own || file.host.is_on_whole_system)
      keep_if([&](const FoundFile& other) { return other.location.root == root; });
    return versions;
  }

  bool has_name(const FoundFile& provider, const std::string& name) const {
    const std::string& root = provider.location.root;
    // The link under its soname may be left to ldconfig, or to the installer.
    const std::string own = provider.base_name();
    const bool is_full_name =
        provider.host.soname == name && own.starts_with(name) &&
        own.find_first_not_of("0123456789.", name.size()) == std::string::npos;
    return own == name || is_full_name ||
           (provider.host.is_windows && provider.host.soname == name) ||
           other_names_.contains({name, root, links_.resolve(root, provider.location.path)});
  }

  // Its place on the search path, or the path's length.
  size_t rank_of(const FoundFile& provider, const NeededLibrary& needed, const FoundFile& file,
                 const std::vector<std::string>& folders) const {
    const std::string& root = file.location.root;
    if (provider.location.root != root) return folders.size();
    const std::string real = links_.resolve(root, provider.location.path);
    return std::ranges::find_if(folders,
                                [&](const std::string& folder) {
                                  return folder + '/' == folder_of(real) ||
                                         links_.resolve(root, folder + '/' + needed.name) == real;
                                }) -
           folders.begin();
  }

  void resolve(NeededLibrary& needed, const FoundFile& file,
               const std::vector<std::string>& folders) const {
    const std::vector<size_t> versions = versions_of(needed, file);
    std::set<std::tuple<size_t, size_t, size_t>> candidates;
    for (const size_t i : versions) {
      const FoundFile& other = inventory_.files[i];
      if (has_name(other, needed.name))
        candidates.emplace(rank_of(other, needed, file, folders),
                           symbols_lacking(needed, other).size(), i);
    }
    const bool is_whole_system = file.host.is_on_whole_system;
    const auto other = std::ranges::find_if(versions, [&](size_t i) {
      const CudaLibrary& provided = *inventory_.files[i].host.provides;
      return !provided.vendored && provided.major != needed.library.major;
    });
    // Nothing is loaded before a program, though a script may set its search path.
    const bool is_out_of_reach = file.host.is_executable && is_whole_system &&
                                 !candidates.empty() &&
                                 std::get<0>(*candidates.begin()) == folders.size();
    if (!candidates.empty() && !is_out_of_reach) {
      const auto [rank, lacking, provider] = *candidates.begin();
      needed.provider = provider;
      needed.symbols = symbols_lacking(needed, inventory_.files[provider]);
      needed.state = rank < folders.size() ? State::on_search_path : State::elsewhere;
      if (lacking != 0) needed.state = State::too_old;
      return;
    }

    needed.symbols.clear();
    if (is_read_in_part_ || excluded_.contains({needed.library.stem, needed.library.major})) return;
    if (other != versions.end()) {
      needed.provider = *other;
      needed.state = State::other_major;
    } else if (is_whole_system && !is_out_of_reach && !file.host.is_windows &&
               !with_excluded_folders_.contains(file.location.root)) {
      needed.state = State::missing;
    }
  }

  Inventory& inventory_;
  const Links& links_;
  bool is_read_in_part_;
  std::map<std::string, std::vector<size_t>> by_stem_;
  std::set<std::tuple<std::string, std::string, std::string>> other_names_;  // with root and target
  std::map<std::string, std::string> configured_;                            // by root
  std::set<std::pair<std::string, int>> excluded_;
  std::set<std::string> with_excluded_folders_;  // roots
  std::set<std::string> whole_systems_;          // roots
};

// Returns whether that is news.
bool raise(HostNeeds& host, int major, const std::string& evidence) {
  if (major <= host.cuda_major) return false;
  host.cuda_major = major;
  host.cuda_evidence = evidence;
  return true;
}

// A runtime has the newest of the names that we know for as long as NVIDIA keeps them. The
// toolkit that linked it in is then the better witness.
int static_runtime_of(const FoundFile& file) {
  constexpr int newest_recognised = 13;
  int major = file.host.static_runtime;
  if (major < newest_recognised) return major;
  for (const FoundModule& module : file.modules)
    for (const FoundImage& image : module.images)
      if (module.is_registered()) major = std::max(major, image.traits.toolkit.major);
  return major;
}

void find_own_major(FoundFile& file) {
  HostNeeds& host = file.host;
  if (host.provides)
    raise(host, host.provides->cuda_major(),
          fmt::format("is part of CUDA {}", host.provides->major));
  const int runtime = static_runtime_of(file);
  raise(host, runtime, fmt::format("has the CUDA {} runtime linked in", runtime));
  for (const NeededLibrary& needed : host.libraries)
    raise(host, needed.library.cuda_major(), fmt::format("needs `{}`", needed.name));
  if (host.cuda_major == 0)
    raise(host, host.opened_nvrtc, fmt::format("opens NVRTC {}", host.opened_nvrtc));
}

}  // namespace

void resolve_libraries(Inventory& inventory, const std::vector<SetupFile>& setup,
                       const Links& links, bool is_read_in_part) {
  const Resolver resolver(inventory, setup, links, is_read_in_part);
  for (FoundFile& file : inventory.files) {
    resolver.resolve(file);
    find_own_major(file);
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (FoundFile& file : inventory.files) {
      for (const NeededLibrary& needed : file.host.libraries) {
        if (needed.state > State::elsewhere || !needed.provider) continue;
        const int major = inventory.files[*needed.provider].host.cuda_major;
        changed |= raise(file.host, major,
                         fmt::format("needs `{}`, which is built for CUDA {}", needed.name, major));
      }
    }
  }
}

}  // namespace cubinet::audit
