#include "audit/read/packages.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "util/append.h"
#include "util/json.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

using Kind = SetupFile::Kind;
using Source = Package::Source;

// Of headers as e-mail has them.
std::string field_of(std::string_view headers, std::string_view name) {
  for (const std::string_view line : lines(headers))
    if (line.starts_with(name)) return std::string(trim(line.substr(name.size())));
  return {};
}

std::string text_at(const Json& json, const char* key) {
  return json.contains(key) && json[key].is_string() ? json[key].get<std::string>() : "";
}

// What is built from a repository is no more a release than what is built from a folder.
bool is_local(const Json& record) {
  return text_at(record, "url").starts_with("file:") || record.contains("vcs_info");
}

// `a/` for `a/b/c`, with two levels.
std::string above(std::string_view path, int levels) {
  for (; levels != 0 && !path.empty(); --levels) path = folder_of(path.substr(0, path.size() - 1));
  return std::string(path);
}

// How the paths of the files in the archive around this one start, or in one further out.
std::string archive_around(const SetupFile& file, ptrdiff_t levels) {
  return join({file.trail.begin(), file.trail.end() - levels}, "!") + '!';
}

std::vector<std::vector<std::string>> targets_of(const FoundFile& file) {
  return transformed(file.modules, &FoundModule::target_names);
}

// The files of one `NAME-VERSION.dist-info` folder.
struct DistInfo {
  const SetupFile* any = nullptr;
  std::map<Kind, std::string_view> texts;

  std::string_view text(Kind kind) const { return texts.contains(kind) ? texts.at(kind) : ""; }
  // The folder that its record's paths start from.
  std::string site() const { return above(any->location.path, 2); }

  Package package() const {
    const std::string_view headers = text(Kind::wheel_metadata);
    if (!field_of(headers, "Name:").empty())
      return {field_of(headers, "Name:"), field_of(headers, "Version:")};
    std::string_view folder = folder_of(any->trail.back());
    folder = last_part_of(folder.substr(0, folder.rfind('.')));
    const size_t dash = folder.find('-');
    return {std::string(folder.substr(0, dash)),
            dash == std::string_view::npos ? "" : std::string(folder.substr(dash + 1))};
  }
};

class PackageFinder {
 public:
  PackageFinder(std::string input, std::span<FoundFile> files, std::span<const SetupFile> setup,
                const Links& links)
      : input_(std::move(input)), files_(files), setup_(setup), links_(links) {
    for (FoundFile& file : files)
      for (const std::string& part : file.trail) by_name_.emplace(last_part_of(part), &file);
    for (const SetupFile& file : setup) {
      if (file.kind < Kind::wheel_metadata || file.kind > Kind::wheel_direct_url) continue;
      DistInfo& info = dist_infos_[{file.location.root, above(file.location.path, 1)}];
      info.any = &file;
      info.texts[file.kind] = file.text;
    }
  }

  void run() {
    for (const auto& [where, info] : dist_infos_)
      if (is_packed_wheel(info)) add_packed(info.package(), archive_around(*info.any, 1));
    for (const SetupFile& file : setup_) {
      if (file.kind == Kind::conda_index) add_conda_archive(file);
      if (file.kind == Kind::deb_control)
        add_packed({field_of(file.text, "Package:"), field_of(file.text, "Version:")},
                   archive_around(file, 2));
    }
    for (const SetupFile& file : setup_) {
      if (file.kind == Kind::conda_record && !is_packed(file)) add_conda(file);
      if (file.kind == Kind::dpkg_status && !is_packed(file)) add_dpkg(file);
    }
    for (const auto& [where, info] : dist_infos_)
      if (!is_packed(*info.any)) add_installed_wheel(info);
    settle_sources();
  }

 private:
  bool is_packed_wheel(const DistInfo& info) const {
    const SetupFile& file = *info.any;
    const bool is_at_top =
        file.trail.size() > 1 && file.location.root != file.location.image && info.site().empty();
    const auto is_beside_it = [&](const auto& other) {
      return other.first.first == file.location.root && other.second.site().empty();
    };
    return is_at_top && (file.trail.end()[-2].ends_with(".whl") ||
                         (!info.texts.contains(Kind::wheel_installer) &&
                          std::ranges::count_if(dist_infos_, is_beside_it) == 1));
  }

  bool is_packed(const SetupFile& file) const {
    const std::string path = join(file.trail, "!");
    return std::ranges::any_of(packed_, [&](auto& each) { return path.starts_with(each.first); });
  }

  void add_packed(Package package, const std::string& prefix) {
    if (package.name.empty()) return;
    package.source = Source::packed;
    const auto& [start, shared] = packed_.emplace_back(prefix, std::make_shared<Package>(package));
    for (FoundFile& file : files_)
      if (file.path().starts_with(prefix)) file.package = shared;
  }

  // A `.conda` file keeps its metadata in an archive of its own, and conda's cache unpacks both.
  void add_conda_archive(const SetupFile& index) {
    const Json json = parse_shallow_json(index.text);
    if (!json.contains("build") || text_at(json, "name").empty()) return;
    const std::string path = join(index.trail, "!");
    const bool is_apart = index.trail.size() > 2 && index.trail.end()[-2].starts_with("info-");
    add_packed({text_at(json, "name"), text_at(json, "version")},
               is_apart ? archive_around(index, 2) : path.substr(0, path.rfind("info/")));
    conda_archives_.insert(packed_.back().second.get());
  }

  std::shared_ptr<Package> add_installed(Package package, const SetupFile& record) {
    const bool comes_with_python = is_one_of(package.name, {"pip", "setuptools", "wheel"}) ||
                                   contains(record.location.path, "_vendor/");
    const bool is_dpkg = record.kind == Kind::dpkg_list;
    if (!comes_with_python) names_[is_dpkg].insert(lowercase(package.name));
    return installed_[is_dpkg].emplace_back(std::make_shared<Package>(std::move(package)));
  }

  void claim(const std::shared_ptr<Package>& package, const std::string& root,
             const std::string& folder, std::string_view path, bool if_unclaimed = false) {
    const auto [first, last] = by_name_.equal_range(last_part_of(path));
    if (first == last) return;
    const std::string real = links_.resolve(root, folder + std::string(path));
    for (auto each = first; each != last; ++each) {
      FoundFile& file = *each->second;
      // A package may ship an archive, whose members are then its own too.
      const bool is_listed = file.location.root == root
                                 ? links_.resolve(root, file.location.path) == real
                                 : contains(file.location.root + '!', real + '!');
      if (is_listed && !(if_unclaimed && file.package)) file.package = package;
    }
  }

  void add_conda(const SetupFile& record) {
    const Json json = parse_shallow_json(record.text);
    if (text_at(json, "name").empty() || !json.contains("files")) return;
    const auto package = add_installed({text_at(json, "name"), text_at(json, "version"),
                                        is_local(json) ? Source::local : Source::installed},
                                       record);
    const std::string prefix = above(record.location.path, 2);
    for (const Json& path : json["files"])
      if (path.is_string())
        claim(package, record.location.root, prefix, path.get_ref<const std::string&>());
  }

  void add_dpkg(const SetupFile& status) {
    std::map<std::string, std::string> versions;
    std::string name;
    for (const std::string_view line : lines(status.text)) {
      if (line.starts_with("Package:")) name = field_of(line, "Package:");
      if (line.starts_with("Version:")) versions[name] = field_of(line, "Version:");
    }
    const std::string lists = above(status.location.path, 1) + "info/";
    const std::string prefix = above(status.location.path, 4);
    for (const SetupFile& list : setup_) {
      if (list.kind != Kind::dpkg_list || list.location.root != status.location.root ||
          !list.location.path.starts_with(lists))
        continue;
      name = list.location.path.substr(lists.size());
      name.resize(std::min(name.find(':'), name.rfind('.')));
      if (!versions.contains(name)) continue;
      const auto package = add_installed({name, versions[name]}, list);
      for (const std::string_view path : lines(list.text))
        claim(package, list.location.root, prefix, path);
    }
  }

  // A conda package brings the record of the wheel that it was made from, on some build machine.
  void add_installed_wheel(const DistInfo& info) {
    const bool is_condas = trim(info.text(Kind::wheel_installer)) == "conda";
    Package described = info.package();
    if (!is_condas && is_local(parse_shallow_json(info.text(Kind::wheel_direct_url))))
      described.source = Source::local;
    const auto package = add_installed(std::move(described), *info.any);
    const std::string site = info.site();
    for (const std::string_view path : lines(info.text(Kind::wheel_record)))
      claim(package, info.any->location.root, site, path, is_condas);
  }

  bool is_in_cache(const std::string& prefix, const Package& package) const {
    const std::string inside =
        '/' + replace_all(prefix.substr(std::min(prefix.size(), input_.size())), "!", "/");
    return contains(inside, "/.cache/") || contains(inside, "/var/cache/") ||
           (contains(inside, "/pkgs/") && conda_archives_.contains(&package));
  }

  // A name and a version are not enough: a new build has them too.
  bool is_installed_already(const Package& package) const {
    const auto is_copy = [&](const FoundFile& file, const FoundFile& other) {
      return other.package != nullptr && other.package->source == Source::installed &&
             other.package->label() == package.label() && other.size == file.size &&
             other.base_name() == file.base_name() && targets_of(other) == targets_of(file);
    };
    return std::ranges::all_of(files_, [&](const FoundFile& file) {
      return file.package.get() != &package ||
             std::ranges::any_of(files_, std::bind_front(is_copy, std::cref(file)));
    });
  }

  // The system's packages say nothing about whose the only Python package is.
  void settle_sources() {
    bool is_environment = false;
    for (const auto& [is_dpkg, packages] : installed_) {
      is_environment |= names_[is_dpkg].size() > 1;
      for (const auto& package : packages)
        if (package->source == Source::installed && names_[is_dpkg].size() <= 1)
          package->source = Source::only;
    }
    for (const auto& [prefix, package] : packed_)
      if (is_environment && (is_in_cache(prefix, *package) || is_installed_already(*package)))
        package->source = Source::cached;
  }

  std::string input_;
  std::span<FoundFile> files_;
  std::span<const SetupFile> setup_;
  const Links& links_;
  std::multimap<std::string_view, FoundFile*> by_name_;
  std::map<std::pair<std::string_view, std::string>, DistInfo> dist_infos_;  // by root and folder
  std::vector<std::pair<std::string, std::shared_ptr<Package>>> packed_;     // by start of path
  std::set<const Package*> conda_archives_;
  // Both by whether they are dpkg's.
  std::map<bool, std::vector<std::shared_ptr<Package>>> installed_;
  std::map<bool, std::set<std::string>> names_;
};

}  // namespace

void assign_packages(const std::string& input, std::span<FoundFile> files,
                     std::span<const SetupFile> setup, const Links& links) {
  if (!files.empty()) PackageFinder(input, files, setup, links).run();
}

}  // namespace cubinet::audit
