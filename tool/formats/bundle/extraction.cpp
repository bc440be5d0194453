#include "formats/bundle/extraction.h"

#include "util/outputs.h"
#include "util/text.h"

namespace cubinet::formats {

std::vector<ExtractedImage> extract_bundle(const BundleFile& bundle, const fs::path& folder) {
  bundle.verify_expansions();
  FileNamer namer;
  std::vector<ExtractedImage> extracted;
  for (const Module& module : bundle.manifest().modules) {
    for (const Variant& variant : module.variants) {
      for (const Image& image : variant.images) {
        const Target& target = image.traits.target;
        const fs::path path = folder / namer.name(module.name, to_string(target) + ".fatbin");
        write_file(path, bundle.fatbin(image), AtomicFile::Durability::quick);
        extracted.push_back({module.name, variant.source, target, path});
      }
    }
  }
  write_file(folder / extracted_manifest,
             std::string(trim(bundle.view().head().manifest_json)) + '\n',
             AtomicFile::Durability::quick);
  return extracted;
}

}  // namespace cubinet::formats
