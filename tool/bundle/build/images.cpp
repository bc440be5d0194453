#include "bundle/build/images.h"

#include <algorithm>

#include "bundle/build/missing_features.h"
#include "bundle/build/ptx_lowering.h"
#include "bundle/codes.h"
#include "formats/cubin.h"
#include "formats/fatbin.h"
#include "formats/ptx.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// Assembles one PTX target of a variant.
struct PtxChecker {
  const Ptxas& ptxas;
  const Target& target;
  const fleet::VariantConfig& variant;

  // nvcc only parses PTX that it does not assemble, so an instruction that the target
  // lacks would first be noticed by a user's driver.
  std::string assemble(std::string ptx) const {
    return cubin_of(ptxas.assemble(std::move(ptx), target));
  }

  // Throws if the machine is at fault, which must not decide what a bundle holds.
  std::optional<std::string> attempt(std::string_view ptx) const {
    const compile::ActionResult result = ptxas.assemble(std::string(ptx), target);
    return is_refusal(result) ? std::nullopt : std::optional(cubin_of(result));
  }

  std::string cubin_of(const compile::ActionResult& result) const {
    if (result.ok() && result.outputs[0]) return result.outputs[0]->bytes;
    throw as_finding(
        {.code = code::invalid_ptx,
         .problem = fmt::format("the {} PTX of `{}` does not assemble, so no driver could run it",
                                target, variant.source),
         .location = variant.location,
         .helps = advice_on(result.err),
         .output = result.err});
  }
};

// Uncompressed, because it is meant for old drivers, which may not read the toolkit's compression.
void lower(BuiltImage& built, const formats::FatbinEntry& entry, const PtxChecker& checker) {
  const std::string lowered =
      lower_ptx(expand(entry), [&](std::string_view ptx) { return checker.attempt(ptx); });
  built.fatbin = formats::plain_fatbin(entry, lowered);
  built.image.traits.ptx = formats::read_ptx_traits(lowered).ptx;
  built.image.traits.compression = Compression::none;
}

void check_targets(const formats::Fatbin& fatbin, const fleet::VariantPlan& variant) {
  const auto built = transformed(fatbin.entries, [](const formats::FatbinEntry& entry) {
    return entry.known_kind ? to_string(entry.traits.target) : "an unknown kind of image";
  });
  const auto planned = transformed(variant.targets, [](auto& target) { return to_string(target); });
  if (std::ranges::is_permutation(built, planned)) return;
  throw as_finding(
      {.code = code::unplanned_images,
       .problem =
           fmt::format("nvcc did not build the planned targets for `{}`", variant.config.source),
       .location = variant.config.location,
       .notes = {"planned: " + join(planned, ", "), "built: " + join(built, ", ")},
       .helps = {"remove targets from NVCC_APPEND_FLAGS, NVCC_PREPEND_FLAGS and response "
                 "files, and add them to the fleet"}});
}

const formats::FatbinEntry* find_entry(const formats::Fatbin& fatbin, const Target& target) {
  const auto found =
      std::ranges::find(fatbin.entries, target, [](auto& e) { return e.traits.target; });
  return found == fatbin.entries.end() ? nullptr : &*found;
}

std::vector<BuiltImage> split_images(const formats::Fatbin& fatbin,
                                     const fleet::VariantPlan& variant, const Ptxas& ptxas) {
  check_targets(fatbin, variant);
  if (std::ranges::any_of(fatbin.entries, [](auto& entry) { return entry.traits.concatenated; }))
    throw formats::FormatError("`--concat` has joined its images, which a bundle keeps apart");
  std::vector<BuiltImage> images;
  for (const Target& target : variant.targets) {
    const formats::FatbinEntry& entry = *find_entry(fatbin, target);
    const formats::FatbinEntry* assembled = find_entry(fatbin, target.as(ImageKind::cubin));
    const PtxChecker checker{ptxas, target, variant.config};
    const std::string code = assembled ? expand(*assembled) : checker.assemble(expand(entry));
    const formats::Cubin cubin(code);
    if (cubin.relocatable())
      throw formats::FormatError("it is relocatable code, which needs a device link");
    if (cubin.traits().tile_cubin)
      throw formats::FormatError("it is only tile code, as under `--tile-only`");

    Image image{.traits = entry.traits, .kernels = cubin.kernels(), .variables = cubin.variables()};
    image.traits.toolkit = ptxas.toolkit.version;
    images.push_back({std::move(image), formats::fatbin_of(entry)});
    if (variant.lower_ptx && target.kind == ImageKind::ptx) lower(images.back(), entry, checker);
  }
  return images;
}

}  // namespace

std::vector<BuiltImage> split_into_images(std::string_view fatbin,
                                          const fleet::VariantPlan& variant,
                                          const Ptxas& ptxas) try {
  return split_images(formats::read_fatbin(fatbin), variant, ptxas);
} catch (const formats::FormatError& error) {
  throw as_finding({.code = code::unplanned_images,
                    .problem = fmt::format("cannot use what nvcc built for `{}`: {}",
                                           variant.config.source, error.what()),
                    .location = variant.config.location,
                    .helps = {"check the flags, NVCC_APPEND_FLAGS and the free space under TMPDIR; "
                              "with a very new toolkit, upgrade cubinet"}});
}

std::vector<std::string> advice_on(std::string_view compiler_output) {
  if (contains(compiler_output, "No space left on device"))
    return {"free some space under TMPDIR, or point it at another file system"};
  if (!complains_of_a_feature(compiler_output)) return {};
  return {
      "if this source is only for some GPUs, say so with `requires = \"sm_NN\"` in its [[module]]",
      "otherwise guard the instruction with `#if __CUDA_ARCH__ >= NN0`"};
}

}  // namespace cubinet::bundle
