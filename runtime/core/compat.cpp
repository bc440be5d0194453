#include "core/compat.h"

#include <algorithm>

#include "core/gpu.h"

namespace cubinet {
namespace {

constexpr Version first_zstd_cuda{12, 4};
// The first toolkits whose nvcc writes these.
constexpr Version first_tile_cuda{13, 3};
constexpr Version first_concatenating_cuda{13, 4};
// From here on, NVIDIA's linker lets Tegra and desktop GPUs share cubins. No
// document says that the driver does.
constexpr Version tegra_rule_relaxed{13, 0};

constexpr Judgement no(Reason reason) { return {Fit::no, reason}; }
constexpr Judgement unsure(Reason reason) { return {Fit::unknown, reason}; }

bool is_tegra(int sm) {
  const Generation* generation = find_generation(sm);
  return generation != nullptr && generation->tegra;
}

// For PTX newer than the table, only its own toolkit's driver is certain. Where that is not known,
// PTX and CUDA are taken to go on in step: after 8.8 with 12.9, 8.9 with 12.10 and 9.2 with 13.2.
// No verdict rests on that guess.
Version cuda_for_ptx(const ImageTraits& image) {
  if (const auto cuda = first_cuda_compiling(image.ptx)) return *cuda;
  const CudaRelease& last = known_releases().back();
  if (image.toolkit > last.cuda) return image.toolkit;
  if (image.ptx.major == last.ptx.major)
    return {last.cuda.major, last.cuda.minor + image.ptx.minor - last.ptx.minor};
  return {last.cuda.major + image.ptx.major - last.ptx.major, image.ptx.minor};
}

bool is_tile_code(const ImageTraits& image) {
  return image.tile_cubin || image.target.kind == ImageKind::tile;
}

// NVIDIA does not say which drivers read tile code or concatenated entries, so only one as new as
// the toolkit is certain. Not known for an image that is neither.
Version cuda_for_new_forms(const ImageTraits& image) {
  if (image.concatenated) return std::max(image.toolkit, first_concatenating_cuda);
  return is_tile_code(image) ? std::max(image.toolkit, first_tile_cuda) : Version{};
}

Judgement judge_level(const Driver& driver, Version needed, Reason otherwise) {
  if (!driver.stated() || driver.cuda >= needed) return {};
  return driver.cuda_limit >= needed ? unsure(otherwise) : no(otherwise);
}

Judgement judge_ptx_version(const ImageTraits& image, const Driver& driver) {
  if (!image.ptx.known()) return unsure(Reason::ptx_unknown);
  if (first_cuda_compiling(image.ptx))
    return judge_level(driver, cuda_for_ptx(image), Reason::ptx_too_new);
  if (!driver.stated() || (image.toolkit.known() && driver.cuda >= image.toolkit)) return {};
  return driver.cuda_limit > newest_known_cuda() ? unsure(Reason::ptx_too_new)
                                                 : no(Reason::ptx_too_new);
}

Judgement judge_toolkit(const ImageTraits& image, const Driver& driver) {
  if (driver.stated() && !image.toolkit.known()) return unsure(Reason::toolkit_unknown);
  return judge_level(driver, cuda_for_cubins_of(image.toolkit), Reason::toolkit_too_new);
}

Judgement judge_compression(Compression compression, const Driver& driver) {
  if (compression == Compression::unknown) return unsure(Reason::compression_unknown);
  if (compression != Compression::zstd) return {};
  return judge_level(driver, first_zstd_cuda, Reason::compression_too_new);
}

Judgement judge_new_forms(const ImageTraits& image, const Driver& driver) {
  if (!driver.stated() || driver.cuda >= cuda_for_new_forms(image)) return {};
  return unsure(Reason::least_driver_unknown);
}

std::string describe_code(const Target& target) {
  if (target.kind == ImageKind::tile)
    return "Tile IR for " + to_string(target.as(ImageKind::cubin));
  return to_string(target) + (target.kind == ImageKind::ptx ? " PTX" : " machine code");
}

}  // namespace

std::string_view to_string(Compression compression) {
  constexpr std::string_view names[] = {"none", "lz4", "zstd", "unknown"};
  return names[static_cast<size_t>(compression)];
}

Judgement judge_target(const Target& target, const Device& device) noexcept {
  if (target.kind == ImageKind::lto) return no(Reason::not_loadable);
  if (target.sm == device.sm) return {};

  const bool is_jit = needs_jit(target.kind);
  if (is_jit && target.suffix == Suffix::none)
    return device.sm > target.sm ? Judgement{} : no(Reason::gpu_too_old);
  if (target.sm == thor_old_sm && device.sm == thor_sm)
    return is_jit ? Judgement{} : unsure(Reason::thor_renamed);
  if (target.suffix == Suffix::arch) return no(Reason::other_architecture);

  if (current_sm(target.sm) / 10 != current_sm(device.sm) / 10)
    return no(is_jit ? Reason::other_family : Reason::other_major);
  if (device.sm < target.sm) return no(Reason::gpu_too_old);
  if (is_jit || !(is_tegra(target.sm) || is_tegra(device.sm))) return {};

  const bool may_be_relaxed =
      !device.driver.stated() || device.driver.cuda_limit >= tegra_rule_relaxed;
  return may_be_relaxed ? unsure(Reason::tegra) : no(Reason::tegra);
}

Judgement judge_driver_has_gpu(const Device& device) noexcept {
  // A driver that was asked is driving the GPU already, and Tegra's come with the board.
  const Generation* generation = find_generation(device.sm);
  if (device.driver.branch == 0 || !generation || generation->tegra) return {};
  if (generation->last_branch != 0 && device.driver.branch > generation->last_branch)
    return no(Reason::driver_dropped_gpu);
  return judge_level(device.driver, generation->first_cuda, Reason::driver_lacks_gpu);
}

Judgement judge(const ImageTraits& image, const Device& device) noexcept {
  Judgement result = worse(judge_driver_has_gpu(device), judge_target(image.target, device));
  const ImageKind kind = image.target.kind;
  result = worse(result, kind == ImageKind::ptx ? judge_ptx_version(image, device.driver)
                                                : judge_toolkit(image, device.driver));
  if (needs_jit(kind) && !device.jit_enabled) result = worse(result, no(Reason::jit_disabled));
  result = worse(result, judge_compression(image.compression, device.driver));
  return worse(result, judge_new_forms(image, device.driver));
}

bool meets(int sm, const Target& requirement) noexcept {
  const Target features{ImageKind::ptx, current_sm(requirement.sm), requirement.suffix};
  return judge_target(features, Device{current_sm(sm)}).fit == Fit::yes;
}

Version least_cuda(const ImageTraits& image, int sm) noexcept {
  Version least =
      image.target.kind == ImageKind::ptx ? cuda_for_ptx(image) : cuda_for_cubins_of(image.toolkit);
  if (image.compression == Compression::zstd) least = std::max(least, first_zstd_cuda);
  if (const Generation* generation = find_generation(sm))
    least = std::max(least, generation->first_cuda);
  return std::max(least, cuda_for_new_forms(image));
}

bool newer_driver_helps(Reason reason) {
  return reason == Reason::driver_lacks_gpu || reason == Reason::toolkit_too_new ||
         reason == Reason::ptx_too_new || reason == Reason::compression_too_new;
}

std::string explain(Reason reason, const ImageTraits& image, const Device& device) {
  const Target& target = image.target;
  std::string code = describe_code(target);
  const std::string gpu = "compute capability " + capability_name(device.sm);
  const std::string major = std::to_string(current_sm(target.sm) / 10);
  const auto needs = [](Version cuda) { return ", which needs " + describe_driver_for(cuda); };

  switch (reason) {
    case Reason::fits:
      return code + " runs on " + gpu;
    case Reason::not_loadable:
      return to_string(target) + " is input to a link, and the driver does not load it";
    case Reason::gpu_too_old:
      return code + " needs compute capability " + capability_name(target.sm) + " or later";
    case Reason::other_major:
      return code + " runs only on compute capability " + major + ".x";
    case Reason::other_family:
      return code + " is specific to the " + major + ".x family";
    case Reason::other_architecture:
      return code + " is specific to compute capability " + capability_name(target.sm);
    case Reason::tegra:
      return code + " is not promised to run on " + gpu +
             ": Tegra and other GPUs do not share machine code";
    case Reason::thor_renamed:
      return code + " is for this GPU under its CUDA 12 name, and a later driver may refuse it";
    case Reason::driver_lacks_gpu:
      return describe(device.driver) + " predates " + gpu +
             needs(find_generation(device.sm)->first_cuda);
    case Reason::driver_dropped_gpu:
      return describe(device.driver) + " has dropped " + gpu + "; the last branch with it is " +
             std::to_string(find_generation(device.sm)->last_branch);
    case Reason::toolkit_too_new:
      return code + " comes from a CUDA " + std::to_string(image.toolkit.major) + " toolkit" +
             needs(cuda_for_cubins_of(image.toolkit));
    case Reason::toolkit_unknown:
      return code + " does not say which toolkit built it";
    case Reason::ptx_too_new:
      return code + " is version " + to_string(image.ptx) + needs(cuda_for_ptx(image));
    case Reason::ptx_unknown:
      return code + " does not state its version";
    case Reason::compression_too_new:
      return code + " is compressed with zstd" + needs(first_zstd_cuda);
    case Reason::compression_unknown:
      return code + " is stored in a form that this release does not know";
    case Reason::least_driver_unknown:
      return code +
             (image.concatenated ? " is in a fatbin built with `--concat`" : " has tile kernels") +
             ", and nothing older than " + describe_driver_for(cuda_for_new_forms(image)) +
             " is known to load that";
    case Reason::jit_disabled:
      return code + " must be compiled by the driver, and that is switched off";
    case Reason::needs_shared_memory:
      return code + " needs more shared memory than " + gpu + " is known to give a block";
    case Reason::needs_clusters:
      return code + " launches in clusters, which " + gpu + " lacks";
  }
  return code;
}

// Minor-version compatibility began with CUDA 11.
Version cuda_for_cubins_of(Version toolkit) {
  return toolkit.major >= 11 ? Version{toolkit.major, 0} : toolkit;
}

}  // namespace cubinet
