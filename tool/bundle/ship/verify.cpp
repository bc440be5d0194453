#include "bundle/ship/verify.h"

#include "bundle/codes.h"
#include "bundle/ship/contents.h"
#include "bundle/ship/package_reader.h"
#include "formats/bundle/bundle_file.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

Verified verify_bundle(const fs::path& path) try {
  const formats::BundleFile bundle(path, Shards::accept);
  bundle.verify_expansions();
  return {bundle.manifest().shard ? "shard" : "bundle", images_of(bundle.manifest()).size()};
} catch (const Error& error) {
  if (error.diagnostics().front().code == code::cannot_read) throw;
  throw Error(error.diagnostics(), Exit::finding);
}

// Links are never followed: a package has none.
void add_folder(const fs::path& folder, const std::string& prefix, PackageContents& contents,
                std::vector<std::string>& strays) {
  std::error_code error;
  if (fs::directory_iterator(folder, error) == fs::directory_iterator()) {
    if (error) throw_read_error(folder, error.value());
    strays.push_back(fmt::format("`{}` is an empty folder", prefix));
  }
  for (const fs::path& entry : list_folder(folder)) {
    const std::string path = prefix + entry.filename().string();
    const fs::file_status status = fs::symlink_status(entry, error);
    if (error) throw_read_error(entry, error.value());
    if (fs::is_directory(status)) {
      add_folder(entry, path + '/', contents, strays);
    } else if (fs::is_regular_file(status)) {
      const InputFile file(entry);
      contents.add(path, [&](const PieceSink& sum) { file.stream(file.size(), sum); });
    } else {
      strays.push_back(fmt::format("`{}` is not a regular file", path));
    }
  }
}

bool looks_unpacked(const fs::path& folder) {
  return path_exists(folder / sums_file) || path_exists(folder / package_manifest_file);
}

Verified verify_folder(fs::path folder) {
  // The folder that a package alone was unpacked into stands for the package's own.
  if (const auto entries = list_folder(folder); entries.size() == 1 && looks_unpacked(entries[0]))
    folder = entries[0];
  if (!looks_unpacked(folder))
    throw as_finding({.code = code::bad_package,
                      .problem = fmt::format("`{}` has no `{}`, so it is not an unpacked package",
                                             folder, sums_file),
                      .helps = {"give the package's own folder, or name each bundle"}});

  PackageContents contents;
  std::vector<std::string> strays;
  add_folder(folder, "", contents, strays);
  contents.require_intact(folder, strays);
  return {"folder", contents.count()};
}

bool is_meant_as_package(const fs::path& path) {
  const std::string start = InputFile(path).read(0, bundle_format::magic.size());
  return package_format_of(start) ||
         (start != bundle_format::magic && package_format_named(path.native()));
}

}  // namespace

Verified verify(const fs::path& path) {
  if (fs::is_directory(status_of(path))) return verify_folder(path);
  if (!is_meant_as_package(path)) return verify_bundle(path);
  const PackageReader package(path);
  return {"package", package.read().files, package.sha256()};
}

}  // namespace cubinet::bundle
