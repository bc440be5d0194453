#include "audit/judge/unused.h"

#include <algorithm>

#include "audit/codes.h"
#include "audit/judge/per_pool.h"
#include "audit/judge/precedence.h"
#include "bundle/ship/needed_images.h"
#include "core/bundle.h"
#include "core/gpu.h"
#include "util/portable_paths.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

// It lists the other entries, in a way that is not known.
constexpr uint16_t index_kind = 0x20;

// The driver is not stated, because a newer one may let Tegra and other GPUs share cubins.
bool may_suit(const FoundImage& image, int sm) {
  const Target& target = image.traits.target;
  if (target.kind == ImageKind::lto) return meets(sm, target);
  return judge_target(target, Device{sm}).fit != Fit::no;
}

bool is_understood(const FoundImage& image) {
  const Target& target = image.traits.target;
  return image.known_kind && image.traits.compression != Compression::unknown &&
         suffix_exists(target.sm, target.suffix);
}

// Nothing is known of how LTO-IR and Tile IR rank beside cubins and PTX.
bool may_be_picked(const FoundImage& image, const FoundImage* picked, int sm) {
  if (!may_suit(image, sm)) return false;
  const bool is_ranked = image.is(ImageKind::cubin) || image.is(ImageKind::ptx);
  if (!is_ranked || !picked || &image == picked) return true;
  return image.traits.target != picked->traits.target && outranks(image, *picked);
}

bool is_in_package_of_bundles(const FoundFile& file) {
  const fs::path folder = fs::path(file.trail[0]).parent_path();
  return file.trail.size() == 1 && folder.filename() == "bundles" &&
         is_file(folder.parent_path() / "SHA256SUMS");
}

bool is_beyond_a_link(const FoundFile& file) {
  return !file.named && file.trail.size() == 1 &&
         !is_within(real_path(file.trail[0]), real_path(file.location.root));
}

uint64_t unused_in_bundle(const FoundModule& module, const fleet::Fleet& fleet, bool keep_ptx) {
  const bundle::ImageSet kept = bundle::kept_images(*module.manifest, fleet, keep_ptx);
  uint64_t bytes = 0;
  auto found = module.images.begin();
  for (const Image* image : images_of(*module.manifest))
    if (const uint64_t size = (found++)->stored_size; !kept.contains(image)) bytes += size;
  return bytes;
}

uint64_t unused_in_fatbin(const FoundModule& module, const fleet::Fleet& fleet, bool keep_ptx) {
  const std::vector<bool> needed = needed_images(module, fleet, keep_ptx, !module.is_registered());
  uint64_t bytes = 0;
  for (size_t i = 0; i < needed.size(); ++i)
    if (!needed[i]) bytes += module.images[i].stored_size;
  return bytes;
}

}  // namespace

std::vector<bool> needed_images(const FoundModule& module, const fleet::Fleet& fleet, bool keep_ptx,
                                bool may_be_linked) {
  const std::vector<FoundImage>& images = module.images;
  std::vector<bool> needed(images.size());
  const auto keep_if = [&](const auto& wanted) {
    for (size_t i = 0; i < images.size(); ++i) needed[i] = needed[i] || wanted(images[i]);
  };
  const auto keeps_any = [&](const auto& among) {
    return std::ranges::any_of(images, [&](const FoundImage& image) {
      return needed[&image - images.data()] && among(image);
    });
  };

  for (const fleet::Pool& pool : fleet.pools) {
    const FoundImage* loaded = drivers_pick(module, {pool.sm});
    const FoundImage* linked = may_be_linked ? linkers_pick(module, {pool.sm}) : nullptr;
    keep_if([&](auto& image) { return &image == linked || may_be_picked(image, loaded, pool.sm); });
  }
  const bool has_index = std::ranges::count(images, index_kind, &FoundImage::kind_number) != 0;
  keep_if([&](const FoundImage& image) {
    return has_index || !is_understood(image) || (keep_ptx && image.needs_jit()) ||
           std::ranges::count(fleet.targets, image.traits.target) != 0;
  });

  if (!images.empty() && !keeps_any(is_understood)) {
    const FoundImage& smallest = *std::ranges::min_element(images, {}, [](const FoundImage& image) {
      return std::tuple(!is_understood(image), image.stored_with_others, image.stored_size);
    });
    needed[&smallest - images.data()] = true;
  }
  // Images that are compressed together stay or go together.
  if (keeps_any(std::mem_fn(&FoundImage::stored_with_others)))
    keep_if(std::mem_fn(&FoundImage::stored_with_others));
  return needed;
}

bool may_serve(const FoundModule& module, int sm) {
  return std::ranges::any_of(module.images, [&](auto& image) { return may_suit(image, sm); });
}

bool serves_only_by_jit(const FoundModule& module, int sm) {
  bool has_jit = false;
  for (const FoundImage& image : module.images) {
    if (!image.known_kind || judge_target(image.traits.target, {sm}).fit != Fit::yes) continue;
    if (!image.needs_jit()) return false;
    has_jit = true;
  }
  return has_jit;
}

bool is_nvidias(const FoundFile& file) {
  const std::string package = file.package ? lowercase(file.package->name) : "";
  const bool is_their_package = std::ranges::any_of(
      std::array{"nvidia-", "nvidia_", "tensorrt", "cutensor", "cuquantum", "custatevec"},
      [&](const char* start) { return package.starts_with(start); });
  return is_their_package || contains(file.path(), "-packages/nvidia/") ||
         is_nvidia_library(file.base_name()) || is_nvidia_library(file.host.soname);
}

bool is_in_reach(const FoundModule& module, const FoundFile& file) {
  if (file.kind == FileKind::fatbin || file.kind == FileKind::bundle) return true;
  return module.section == ".nv_fatbin" || module.section == "__nv_relfatbin" ||
         (module.manifest && module.section == bundle_format::compact_section);
}

std::string why_out_of_reach(const FoundFile& file) {
  if (file.host.is_windows) return "it is a Windows binary";
  if (file.trail.size() > (file.trail[0].ends_with(".whl") ? 2 : 1)) return "it is in an archive";
  if (is_beyond_a_link(file)) return std::string(beyond_a_link);
  for (const Flaw& flaw : file.flaws)
    if (flaw.code == code::manifest_mismatch || file.modules.empty()) return flaw.clause;
  if (file.kind == FileKind::bundle && !file.named) {
    if (is_per_pool_file(file)) return "it is one of a bundle's files for single pools";
    if (is_in_package_of_bundles(file)) return "its package has its checksum";
  }
  const bool has_any_in_reach = std::ranges::any_of(
      file.modules, [&](const FoundModule& module) { return is_in_reach(module, file); });
  return has_any_in_reach ? "" : "its device code is not in a `.nv_fatbin` section";
}

bool can_assemble(const FoundModule& module, const FoundFile& file) {
  return is_in_reach(module, file) && !module.manifest && module.section != "__nv_relfatbin";
}

void UnusedCode::operator+=(const UnusedCode& other) {
  total += other.total;
  prunable += other.prunable;
  nvidias += other.nvidias;
  out_of_reach += other.out_of_reach;
}

void UnusedCode::add(const FoundFile& file, const fleet::Fleet& fleet, bool keep_ptx,
                     bool is_excluded) {
  const bool is_reached = !is_excluded && why_out_of_reach(file).empty();
  total += file.device_code_size();
  uint64_t& in_reach = is_nvidias(file) ? nvidias : prunable;
  for (const FoundModule& module : file.modules)
    (is_reached && is_in_reach(module, file) ? in_reach : out_of_reach) +=
        (module.manifest ? unused_in_bundle : unused_in_fatbin)(module, fleet, keep_ptx);
}

}  // namespace cubinet::audit
