// Writes copies of reference.cubinet with less and less in them. The loader always takes the best
// that a bundle has, so these are how the kit reaches a GPU's other variants, and the PTX.
#include <cstdio>
#include <functional>

#include "formats/bundle/bundle_file.h"
#include "formats/bundle/writer.h"

namespace cubinet {
namespace {

void write_subset(const formats::BundleFile& whole, const fs::path& path,
                  const std::function<bool(const Variant&, const Image&)>& keeps) {
  Manifest manifest = whole.manifest();
  std::vector<std::string> fatbins;
  for (Module& module : manifest.modules) {
    for (Variant& variant : module.variants) {
      std::erase_if(variant.images, [&](const Image& image) { return !keeps(variant, image); });
      for (const Image& image : variant.images) fatbins.push_back(whole.fatbin(image));
    }
    std::erase_if(module.variants, [](const Variant& variant) { return variant.images.empty(); });
  }
  std::erase_if(manifest.modules, [](const Module& module) { return module.variants.empty(); });
  formats::write_bundle(path, manifest, [&](size_t i) { return fatbins[i]; });
}

void peel(const formats::BundleFile& whole, const fs::path& folder) {
  fs::create_directories(folder);
  for (const int newest : {89, 75, 0})
    write_subset(whole, folder / ("reference-up-to-" + std::to_string(newest) + ".cubinet"),
                 [&](const Variant& variant, const Image&) {
                   return variant.requirement.value_or(Target{}).sm <= newest;
                 });
  write_subset(whole, folder / "reference-ptx.cubinet", [](const Variant&, const Image& image) {
    return to_string(image.traits.target).starts_with("compute_");
  });
}

}  // namespace
}  // namespace cubinet

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::invalid_argument("usage: peel BUNDLE FOLDER");
    cubinet::peel(cubinet::formats::BundleFile(argv[1]), argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
