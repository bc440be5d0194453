#include "audit/report/extract_modules.h"

#include <cerrno>
#include <set>

#include "audit/read/input_diagnostics.h"
#include "audit/read/locate.h"
#include "formats/bundle/bundle_file.h"
#include "util/outputs.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

void extract_file(const LocatedFile& file, const fs::path& folder, FileNamer& namer,
                  Extraction& result) {
  const auto write = [&](std::string_view words, std::string_view extension, Contents contents) {
    fs::path path = folder / namer.name(words, extension);
    write_file(path, contents.bytes.view(), AtomicFile::Durability::quick);
    contents.release();
    return path;
  };
  size_t number = 0;
  for (const auto& [found, entries, fatbins, mapped, host] : file.modules) {
    if (!found.manifest) {
      const bool bare = fatbins.empty();
      const std::string ending =
          fmt::format("{}.{}", ++number, bare ? found.images[0].kind_name() : "fatbin");
      const fs::path path =
          write(file.found.base_name(), ending, {bare ? entries[0].bytes : fatbins[0], mapped});
      result.files.push_back({path, found.name, file.found.path(), found.target_names()});
      continue;
    }
    for (size_t i = 0; i < found.images.size(); ++i) {
      const std::string target = to_string(found.images[i].traits.target);
      const std::string& source = found.manifest->variants[found.images[i].variant].source;
      const fs::path path = write(found.name, target + ".fatbin", {fatbins[i], mapped});
      result.files.push_back({path, found.name, source, {target}});
    }
  }
  for (const std::string_view manifest : file.manifests) {
    const std::string text = std::string(trim(manifest)) + '\n';
    result.manifests.push_back(write("manifest", "json", {text}));
  }
}

Extraction extract_bundle(const formats::BundleFile& bundle, const fs::path& folder) {
  bundle.verify_expansions();
  FileNamer namer;
  Extraction result{.manifests = {folder / "manifest.json"}};
  for (const Module& module : bundle.manifest().modules) {
    for (const Variant& variant : module.variants) {
      for (const Image& image : variant.images) {
        const std::string target = to_string(image.traits.target);
        const fs::path path = folder / namer.name(module.name, target + ".fatbin");
        write_file(path, bundle.fatbin(image), AtomicFile::Durability::quick);
        result.files.push_back({path, module.name, variant.source, {target}});
      }
    }
  }
  write_file(result.manifests[0], std::string(trim(bundle.view().head().manifest_json)) + '\n',
             AtomicFile::Durability::quick);
  return result;
}

}  // namespace

Extraction extract_modules(const std::string& input, ReadOptions options, const fs::path& folder) {
  if (fs::is_regular_file(input) && MappedFile(input).bytes().starts_with(bundle_format::magic))
    return extract_bundle(formats::BundleFile(input), folder);

  // A first reading finds damage, and the files that a container's later layers hide.
  const Inventory inventory = read_inventory({input}, options);
  require_cuda_code(inventory);
  Extraction result;
  std::set<std::string> paths;
  bool any_module = false;
  for (const FoundFile& file : inventory.files) {
    paths.insert(file.path());
    any_module |= !file.modules.empty();
    for (const Flaw& flaw : file.flaws) result.diagnostics.push_back(diagnose(file, flaw));
  }
  if (inventory.has_fatal_flaw() || !any_module) throw Error(result.diagnostics);
  if (!fs::is_directory(input) && !fs::is_regular_file(input)) throw_read_error(input, ESPIPE);
  for (Diagnostic& diagnostic : result.diagnostics) diagnostic.severity = Severity::warning;

  FileNamer namer;
  options.on_file = [&](const LocatedFile& file) {
    if (paths.contains(file.found.path())) extract_file(file, folder, namer, result);
  };
  read_inventory({input}, options);
  return result;
}

}  // namespace cubinet::audit
