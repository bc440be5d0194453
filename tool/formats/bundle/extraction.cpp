#include "formats/bundle/extraction.h"

#include <fmt/core.h>

#include <cctype>

#include "util/text.h"

namespace cubinet::formats {

std::string FileNamer::name(std::string_view words, std::string_view extension) {
  constexpr size_t longest_stem = 160;
  std::string stem;
  for (const char c : words.substr(0, longest_stem)) {
    const bool harmless = std::isalnum(static_cast<unsigned char>(c)) != 0 ||
                          (!stem.empty() && (c == '-' || c == '.'));
    stem += harmless ? c : '_';
  }
  if (stem.empty()) stem = "_";

  std::string result = fmt::format("{}.{}", stem, extension);
  for (int count = 2; !taken_.insert(lowercase(result)).second; ++count)
    result = fmt::format("{}-{}.{}", stem, count, extension);
  return result;
}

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
