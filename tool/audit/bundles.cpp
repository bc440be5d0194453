#include "audit/bundles.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "support/text.h"

namespace cubinet {
namespace {

[[noreturn]] void throw_as_format_error(const BundleError& error) {
  if (error.kind() == BundleError::Kind::newer_format) throw UnknownFormat(error.what());
  throw FormatError(error.what());
}

// `take(image)` gives the image's fatbin as a module of its own, or nothing if it is gone.
template <typename Take>
std::vector<LocatedModule> group_by_manifest(const BundleHead& head, LocatedFile& file, Take take) {
  std::vector<LocatedModule> grouped;
  std::vector<std::string> gone;
  for (const Module& described : head.manifest.modules) {
    LocatedModule module{.found = {.name = described.name, .manifest = described}};
    for (uint32_t variant = 0; variant < described.variants.size(); ++variant) {
      std::vector<Image>& kept = module.found.manifest->variants[variant].images;
      kept.clear();
      for (const Image& image : described.variants[variant].images) {
        const std::optional<LocatedModule> single = take(image);
        if (!single || single->entries.size() != 1) {
          gone.push_back(fmt::format("{} of `{}`", to_string(image.traits.target), described.name));
          continue;
        }
        if (module.entries.empty()) {
          module.found.section = single->found.section;
          module.found.member = single->found.member;
          module.found.offset = single->found.offset;
          module.mapped = single->mapped;
        }
        kept.push_back(image);
        module.entries.push_back(single->entries[0]);
        module.fatbins.push_back(single->fatbins[0]);
        module.found.images.push_back(image_of(single->entries[0]));
        module.found.images.back().variant = variant;
      }
    }
    grouped.push_back(std::move(module));
  }
  if (!gone.empty())
    file.add_flaw(Code::manifest_mismatch,
                  fmt::format("bundle `{}` lists images that are gone or changed: {}",
                              head.manifest.name, list_in_words(gone, 6)));
  file.manifests.push_back(head.manifest_json);
  return grouped;
}

std::string difference(const Image& said, const FoundImage& found, const FoundModule& module) {
  const ImageTraits& traits = found.traits;
  if (!found.known_kind) return "is of an unknown kind";
  if (traits.target != said.traits.target) return "is " + to_string(traits.target);
  if (traits.compression != said.traits.compression)
    return fmt::format("has compression `{}`", to_string(traits.compression));
  if (found.is(ImageKind::ptx) && traits.ptx != said.traits.ptx)
    return "is PTX version " + to_string(traits.ptx);
  if (!found.opened) return {};
  if (found.is(ImageKind::cubin) && traits.toolkit.major != said.traits.toolkit.major)
    return "comes from CUDA " + to_string(traits.toolkit);

  std::set<std::string_view> symbols;
  for (const KernelCopy& copy : found.kernels) symbols.insert(module.kernels[copy.kernel].symbol);
  for (const Kernel& kernel : said.kernels)
    if (symbols.erase(kernel.symbol) == 0) return "lacks the kernel `" + kernel.symbol + "`";
  return symbols.empty() ? "" : fmt::format("has the unlisted kernel `{}`", *symbols.begin());
}

}  // namespace

void locate_bundle(Contents contents, LocatedFile& file) try {
  const BundleView bundle(contents.bytes.view());
  PageSweeper sweeper(contents);
  file.modules = group_by_manifest(bundle.head(), file, [&](const Image& image) {
    const Fatbin fatbin = read_fatbin(bundle.stored(image));
    const uint64_t offset = contents.bytes.offset_of(fatbin.bytes);
    sweeper.reach(offset);
    return LocatedModule{{.offset = offset}, fatbin.entries, {fatbin.bytes}, contents.mapped};
  });
} catch (const BundleError& error) {
  throw_as_format_error(error);
}

void adopt_embedded_bundle(Bytes head_bytes, std::vector<LocatedModule>& modules,
                           LocatedFile& file) try {
  const BundleHead head = read_bundle_head(head_bytes.view());
  std::set<uint64_t> sizes;
  for (const Module& module : head.manifest.modules)
    for (const Variant& variant : module.variants)
      for (const Image& image : variant.images) sizes.insert(image.size);

  using Identity = std::pair<uint64_t, uint64_t>;
  std::multimap<Identity, size_t> unclaimed;
  for (size_t i = 0; i < modules.size(); ++i) {
    if (modules[i].found.manifest || modules[i].fatbins.empty()) continue;
    const Contents fatbin{modules[i].fatbins[0], modules[i].mapped};
    if (!sizes.contains(fatbin.bytes.size())) continue;
    unclaimed.emplace(Identity(fatbin.bytes.size(), checksum(fatbin.bytes.view())), i);
    fatbin.release();
  }

  std::vector<bool> claimed(modules.size());
  std::vector<LocatedModule> result =
      group_by_manifest(head, file, [&](const Image& image) -> std::optional<LocatedModule> {
        const auto match = unclaimed.extract({image.size, image.checksum});
        if (!match) return std::nullopt;
        claimed[match.mapped()] = true;
        return modules[match.mapped()];
      });
  for (size_t i = 0; i < modules.size(); ++i)
    if (!claimed[i]) result.push_back(std::move(modules[i]));
  modules = std::move(result);
} catch (const BundleError& error) {
  throw_as_format_error(error);
}

void compare_with_manifest(const FoundModule& module, LocatedFile& file) {
  auto found = module.images.begin();
  for (const Variant& variant : module.manifest->variants) {
    for (const Image& said : variant.images) {
      const std::string clause = difference(said, *found++, module);
      if (!clause.empty())
        file.add_flaw(Code::manifest_mismatch,
                      fmt::format("the {} image of `{}` {}", to_string(said.traits.target),
                                  module.name, clause));
    }
  }
}

}  // namespace cubinet
