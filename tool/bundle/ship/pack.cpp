#include "bundle/ship/pack.h"

#include <algorithm>
#include <set>

#include "bundle/codes.h"
#include "bundle/ship/archive_writer.h"
#include "bundle/ship/generated_files.h"
#include "core/alternatives.h"
#include "util/append.h"
#include "util/outputs.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// A bundle's only file is called after the bundle. Several keep their own names, in the form
// that a search path finds.
std::string file_name_for(const formats::BundleFile& bundle, bool is_alone) {
  const std::string& name = bundle.manifest().name;
  if (is_alone) return name + ".cubinet";
  std::string given = bundle.path().filename();
  if (is_plain_name(given) && is_file_name_of(given, name)) return given;
  return name + '.' + FileNamer().name(bundle.path().stem().native(), "cubinet");
}

// A program opens only one of a bundle's files.
void require_same_modules(const std::vector<PackedBundle>& alternatives) {
  const formats::BundleFile& first = *alternatives.front().file;
  for (const PackedBundle& other : alternatives)
    if (!std::ranges::is_permutation(first.manifest().modules, other.file->manifest().modules, {},
                                     &Module::name, &Module::name))
      throw_error(code::cannot_pack,
                  fmt::format("`{}` and `{}` are both called `{}`, but have different modules",
                              first.path(), other.file->path(), first.manifest().name),
                  "join them with `cubinet merge`, or build one with another `--name`");
}

PackageDescription describe(const PackRequest& request,
                            const std::vector<formats::BundleFile>& files) {
  std::map<std::string, size_t> counts;
  for (const formats::BundleFile& file : files) {
    require_plain_name(file.manifest().name, "the bundle's name", "build --name");
    ++counts[file.manifest().name];
  }
  PackageDescription package{request.name.empty() ? counts.begin()->first : request.name,
                             request.version};
  // A tag such as `v1.4.0` is taken as the version that CMake can compare.
  if (package.version.starts_with('v') && number_at_start(package.version.substr(1)))
    package.version.erase(0, 1);
  require_plain_name(package.name, "the package's name", "--name");
  if (!package.version.empty()) require_plain_name(package.version, "the version", "--version");
  if (lowercase(package.name) == "cubinet")
    throw_error(code::cannot_pack, "a package called `cubinet` would hide the runtime's",
                "give another with `--name`");
  for (const formats::BundleFile& file : files) {
    const std::string& name = file.manifest().name;
    package.bundles[name].push_back({file_name_for(file, counts[name] == 1), &file});
  }
  for (auto& [name, alternatives] : package.bundles) {
    std::ranges::sort(alternatives, {}, &PackedBundle::file_name);
    require_same_modules(alternatives);
  }
  return package;
}

class Members {
 public:
  void add_text(const std::string& path, std::string text) { add(path).text = std::move(text); }
  void add_file(const std::string& path, const fs::path& file) { add(path).file = file; }

  std::vector<std::string> paths() const {
    return transformed(members_, [](const auto& member) { return member.first; });
  }

  // The sums come last, so that each file is read once.
  Sums write(ArchiveWriter& archive, const std::string& folder) const {
    Sums sums;
    for (const auto& [path, member] : members_) {
      Sha256 sum;
      const auto put = [&](std::string_view bytes) {
        sum.add(bytes);
        archive.write(bytes);
      };
      if (member.file.empty()) {
        archive.start_member(folder + '/' + path, member.text.size());
        put(member.text);
      } else {
        const InputFile file(member.file);
        archive.start_member(folder + '/' + path, file.size());
        file.stream(file.size(), put);
      }
      sums[path] = sum.hex();
    }
    const std::string text = sums_text(sums);
    archive.start_member(fmt::format("{}/{}", folder, sums_file), text.size());
    archive.write(text);
    return sums;
  }

 private:
  struct Member {
    std::string text;
    fs::path file;
  };

  // Some file systems ignore case.
  Member& add(const std::string& path) {
    if (!is_plain_path(path))
      throw_error(code::cannot_pack, fmt::format("a package cannot have a file called `{}`", path),
                  "rename it, using letters, digits and `_+.-`");
    if (!taken_.insert(lowercase(path)).second)
      throw_error(code::cannot_pack,
                  fmt::format("two files would both be `{}` in the package", path),
                  "give each file once, and rename those that share a name");
    return members_[path];
  }

  std::map<std::string, Member> members_;
  std::set<std::string> taken_;
};

}  // namespace

Packed pack(const PackRequest& request) {
  KeptFiles kept{.inputs = request.bundles, .code = code::cannot_pack};
  append(kept.inputs, request.headers);
  refuse_to_overwrite({request.output}, kept);
  const std::vector<formats::BundleFile> files(request.bundles.begin(), request.bundles.end());
  PackageDescription package = describe(request, files);

  Members members;
  for (const auto& [name, alternatives] : package.bundles)
    for (const PackedBundle& bundle : alternatives)
      members.add_file(bundle.path(), bundle.file->path());
  for (const fs::path header : request.headers) {
    const std::string text = package.headers[header.filename()] = read_file(header);
    members.add_text("include/" + header.filename().string(), text);
  }
  for (auto& [path, text] : consumer_files(package)) members.add_text(path, std::move(text));
  std::vector<std::string> paths = members.paths();
  paths.emplace_back(package_manifest_file);
  std::ranges::sort(paths);
  members.add_text(std::string(package_manifest_file), package_manifest(package, paths));

  Packed packed{package.name,
                package.name + (package.version.empty() ? "" : '-' + package.version)};
  require_plain_name(packed.folder, "the package's folder", "--name");
  ArchiveWriter archive(request.output, request.format);
  packed.sums = members.write(archive, packed.folder);
  packed.sha256 = archive.commit();
  return packed;
}

}  // namespace cubinet::bundle
