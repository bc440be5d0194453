#include "audit/read/bundles.h"

#include <algorithm>
#include <map>
#include <set>

#include "audit/codes.h"
#include "audit/read/note_targets.h"
#include "core/expansion.h"
#include "decoder/decode.h"
#include "formats/codes.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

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
          gone.push_back(fmt::format("{} of `{}`", image.traits.target, described.name));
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
        FoundImage& found = module.found.images.back();
        found.variant = variant;
        // Embedded PTX has lost the comment that names it.
        if (found.is(ImageKind::ptx)) found.traits.toolkit = image.traits.toolkit;
      }
    }
    grouped.push_back(std::move(module));
  }
  if (!gone.empty())
    file.add_flaw(code::manifest_mismatch,
                  fmt::format("bundle `{}` lists images that are gone or changed: {}",
                              head.manifest.name, list_in_words(gone, 6)));
  file.manifests.push_back(head.manifest_json);
  return grouped;
}

// A frame that several images share counts once.
void count_frames_as_stored(std::vector<LocatedModule>& modules) {
  std::set<uint64_t> counted;
  for (LocatedModule& module : modules) {
    auto found = module.found.images.begin();
    for (const Image* image : images_of(*module.found.manifest))
      (found++)->stored_size = counted.insert(image->offset).second ? image->size : 0;
  }
}

std::string_view section_holding(const formats::Elf& elf, formats::Bytes bytes) {
  for (const formats::ElfSection& section : elf.sections())
    if (section.bytes.offset_of(bytes) < section.bytes.size()) return section.name;
  return {};
}

std::string difference(const Image& said, const FoundImage& found, const FoundModule& module) {
  const ImageTraits& traits = found.traits;
  if (!found.known_kind) return "is of an unknown kind";
  if (traits.target != said.traits.target) return "is " + to_string(traits.target);
  if (traits.compression != said.traits.compression)
    return fmt::format("has compression `{}`", traits.compression);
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

std::vector<LocatedModule> locate_compact(const BundleView& bundle, Contents whole,
                                          LocatedFile& file, ExpansionBudget& budget) {
  for (const Image* image : bundle.images())
    for (; image; image = bundle.base_of(*image)) budget.spend(image->fatbin_size());
  size_t next = 0;
  ExpandedFatbin current;
  std::string_view rest;
  // The bundle's fatbins, end to end.
  FunctionStream stream([&](char* buffer, size_t size) {
    while (rest.empty() && next < bundle.images().size()) {
      const Image& image = *bundle.images()[next++];
      current = expand_image(bundle, image, decode_zstd);
      rest = current.bytes;
      for (const Image* read = &image; read; read = bundle.base_of(*read))
        whole.part(bundle.payload().substr(read->offset, read->size)).release();
    }
    const size_t count = rest.copy(buffer, size);
    rest.remove_prefix(count);
    return count;
  });
  const Contents expanded = file.expansions.emplace_back(stream).contents();

  PageSweeper sweeper(expanded);
  uint64_t at = 0;
  std::vector<LocatedModule> modules =
      group_by_manifest(bundle.head(), file, [&](const Image& image) {
        const formats::Fatbin fatbin =
            formats::read_fatbin(expanded.bytes.slice(at, image.fatbin_size()));
        sweeper.reach(at += image.fatbin_size());
        const uint64_t offset = whole.bytes.offset_of(bundle.payload()) + image.offset;
        return LocatedModule{{.offset = offset}, fatbin.entries, {fatbin.bytes}, expanded.mapped};
      });
  count_frames_as_stored(modules);
  return modules;
}

void locate_bundle(Contents contents, LocatedFile& file, ExpansionBudget& budget) try {
  const BundleView bundle(contents.bytes.view());
  if (bundle.manifest().pools.size() == 1) file.found.one_pool_manifest = bundle.manifest();
  if (bundle.manifest().storage == Storage::compact) {
    file.modules = locate_compact(bundle, contents, file, budget);
    return;
  }
  PageSweeper sweeper(contents);
  file.modules = group_by_manifest(bundle.head(), file, [&](const Image& image) {
    const formats::Fatbin fatbin = formats::read_fatbin(bundle.stored(image));
    const uint64_t offset = contents.bytes.offset_of(fatbin.bytes);
    sweeper.reach(offset);
    return LocatedModule{{.offset = offset}, fatbin.entries, {fatbin.bytes}, contents.mapped};
  });
} catch (const BundleError& error) {
  if (error.kind() != BundleError::Kind::shard) throw;
  file.add_flaw(code::partial_bundle, error.what());
}

std::vector<EmbeddedBundle> find_embedded_bundles(const formats::Elf& elf,
                                                  const std::vector<formats::ElfNote>& notes) {
  std::vector<EmbeddedBundle> bundles;
  std::optional<NoteTargets> targets;
  for (const formats::ElfNote& note : notes) {
    if (note.owner != bundle_format::note_owner || note.type != bundle_format::note_type) continue;
    EmbeddedBundle& bundle = bundles.emplace_back(
        read_bundle_head(note.descriptor.from(bundle_format::note_head_at).view()));
    if (bundle.head.manifest.storage != Storage::compact) continue;
    if (!targets) targets.emplace(elf);
    const auto offset = targets->offset_of(note);
    if (!offset || !elf.bytes().has(*offset, bundle.head.payload_size)) continue;
    bundle.frames = elf.bytes().slice(*offset, bundle.head.payload_size);
    bundle.section = section_holding(elf, *bundle.frames);
  }
  return bundles;
}

// The magic alone may be a reader's constant, and a head alone may be a note's.
std::optional<BundleView> compact_bundle_at(formats::Bytes bytes) {
  namespace format = bundle_format;
  constexpr std::string_view frame_magic = "\x28\xb5\x2f\xfd";
  if (!bytes.holds(format::magic) || !bytes.has(0, format::header_size)) return std::nullopt;
  const formats::Bytes rest = bytes.from(format::header_size);
  const uint64_t manifest_size = bytes.u64(format::manifest_size_at);
  if (!rest.holds(frame_magic, manifest_size)) return std::nullopt;
  return BundleView(bytes.view(),
                    rest.view().substr(manifest_size, bytes.u64(format::payload_size_at)));
}

void adopt_embedded_bundle(const BundleHead& head, std::vector<LocatedModule>& modules,
                           LocatedFile& file) {
  std::set<uint64_t> sizes;
  for (const Image* image : images_of(head.manifest)) sizes.insert(image->size);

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
}

void compare_with_manifest(const FoundModule& module, LocatedFile& file) {
  auto found = module.images.begin();
  for (const Image* said : images_of(*module.manifest))
    if (const std::string clause = difference(*said, *found++, module); !clause.empty())
      file.add_flaw(code::manifest_mismatch, fmt::format("the {} image of `{}` {}",
                                                         said->traits.target, module.name, clause));
}

}  // namespace cubinet::audit
