// Writes copies of reference.cubinet with less and less in them. The loader always takes the best
// that a bundle has, so these are how the kit reaches a GPU's other variants, and the PTX. Each
// setting of the sweep gets a bundle too, in which it stands in for the built-in TMA kernel.
#include <cstdio>
#include <functional>
#include <utility>

#include "formats/bundle/bundle_file.h"
#include "formats/bundle/writer.h"

namespace cubinet {
namespace {

using Keeps = std::function<bool(const Variant&, const Image&)>;

struct Subset {
  Subset(const formats::BundleFile& whole, const Keeps& keeps) : manifest(whole.manifest()) {
    for (Module& module : std::exchange(manifest.modules, {})) add(whole, std::move(module), keeps);
  }

  void add(const formats::BundleFile& from, Module module, const Keeps& keeps) {
    for (Variant& variant : module.variants) {
      std::erase_if(variant.images, [&](const Image& image) { return !keeps(variant, image); });
      for (const Image& image : variant.images) fatbins.push_back(from.fatbin(image));
    }
    std::erase_if(module.variants, [](const Variant& variant) { return variant.images.empty(); });
    if (!module.variants.empty()) manifest.modules.push_back(std::move(module));
  }

  void write(const fs::path& folder, const std::string& name) const {
    formats::write_bundle(folder / (name + ".cubinet"), manifest,
                          [&](size_t i) { return fatbins[i]; });
  }

  Manifest manifest;
  std::vector<std::string> fatbins;
};

void peel(const formats::BundleFile& whole, const fs::path& folder) {
  Subset(whole, [](const Variant& variant, const Image&) {
    return !variant.source.ends_with("/tma.cu");
  }).write(folder, "reference-without-tma");
  for (const int newest : {89, 75, 0})
    Subset(whole, [&](const Variant& variant, const Image&) {
      return variant.requirement.value_or(Target{}).sm <= newest;
    }).write(folder, "reference-up-to-" + std::to_string(newest));
  Subset(whole, [](const Variant&, const Image& image) {
    return to_string(image.traits.target).starts_with("compute_");
  }).write(folder, "reference-ptx");
}

// The host API insists on the portable kernels. Only Hopper's are kept, so that the kit stays
// small.
void write_settings(const formats::BundleFile& whole, const formats::BundleFile& sweep,
                    const fs::path& folder) {
  const Subset portable(whole, [](const Variant& variant, const Image& image) {
    return !variant.requirement && to_string(image.traits.target) == "sm_90";
  });
  for (Module module : sweep.manifest().modules) {
    const std::string name = module.name;
    module.name = name.starts_with("sweep-gemm") ? "gemm_bf16_tma" : "attention_bf16_tma";
    Subset setting = portable;
    setting.add(sweep, std::move(module), [](const Variant&, const Image&) { return true; });
    setting.write(folder, name);
  }
}

}  // namespace
}  // namespace cubinet

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw std::invalid_argument("usage: peel REFERENCE SWEEP FOLDER");
    const cubinet::formats::BundleFile whole(argv[1]);
    std::filesystem::create_directories(argv[3]);
    cubinet::peel(whole, argv[3]);
    cubinet::write_settings(whole, cubinet::formats::BundleFile(argv[2]), argv[3]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
