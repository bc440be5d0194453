#include "audit/report/extract_modules.h"

#include <fmt/core.h>

#include <cerrno>
#include <set>

#include "audit/read/input_diagnostics.h"
#include "audit/read/locate.h"
#include "formats/bundle/extraction.h"
#include "util/outputs.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

class Extractor {
 public:
  Extractor(const fs::path& folder, Extraction& result) : folder_(folder), result_(result) {}

  void add(const LocatedFile& file) {
    size_t number = 0;
    for (const LocatedModule& module : file.modules) {
      const FoundModule& found = module.found;
      if (found.manifest) {
        add_bundle_module(module);
        continue;
      }
      const bool bare = module.fatbins.empty();
      const Contents contents{bare ? module.entries[0].bytes : module.fatbins[0], module.mapped};
      const std::string ending =
          fmt::format("{}.{}", ++number, bare ? found.images[0].kind_name() : "fatbin");
      result_.files.push_back({write(file.found.base_name(), ending, contents), found.name,
                               file.found.path(), found.target_names()});
    }
    for (const std::string_view manifest : file.manifests) {
      const std::string text = std::string(trim(manifest)) + '\n';
      result_.manifests.push_back(write("manifest", "json", {text}));
    }
  }

 private:
  void add_bundle_module(const LocatedModule& module) {
    const FoundModule& found = module.found;
    for (size_t i = 0; i < found.images.size(); ++i) {
      const std::string target = to_string(found.images[i].traits.target);
      result_.files.push_back(
          {write(found.name, target + ".fatbin", {module.fatbins[i], module.mapped}),
           found.name,
           found.manifest->variants[found.images[i].variant].source,
           {target}});
    }
  }

  fs::path write(std::string_view words, std::string_view extension, Contents contents) {
    fs::path path = folder_ / namer_.name(words, extension);
    write_file(path, contents.bytes.view(), AtomicFile::Durability::quick);
    contents.release();
    return path;
  }

  const fs::path& folder_;
  Extraction& result_;
  FileNamer namer_;
};

}  // namespace

Extraction extract_modules(const std::string& input, ReadOptions options, const fs::path& folder) {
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

  Extractor extractor(folder, result);
  options.on_file = [&](const LocatedFile& file) {
    if (paths.contains(file.found.path())) extractor.add(file);
  };
  read_inventory({input}, options);
  return result;
}

}  // namespace cubinet::audit
