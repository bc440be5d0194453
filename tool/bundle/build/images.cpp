#include "bundle/build/images.h"

#include <fmt/core.h>

#include <algorithm>

#include "bundle/build/feature_targets.h"
#include "bundle/build/ptx_lowering.h"
#include "bundle/codes.h"
#include "compile/cache/file_identity.h"
#include "compile/cache/record.h"
#include "formats/cubin.h"
#include "formats/fatbin.h"
#include "formats/ptx.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

std::string alone_in_a_fatbin(const formats::FatbinEntry& entry) {
  return std::string(formats::fatbin_signature) +
         compile::RecordWriter().add(entry.bytes.view()).bytes();
}

// ptxas for one PTX target of a variant, through the cache.
class Ptxas {
 public:
  Ptxas(const Target& target, const fleet::VariantConfig& variant, const toolkit::Toolkit& toolkit,
        compile::Pipeline& pipeline)
      : target_(target), variant_(variant), program_(toolkit.bin / "ptxas"), pipeline_(pipeline) {}

  // nvcc only parses PTX that it does not assemble, so an instruction that the target
  // lacks would first be noticed by a user's driver.
  std::string assemble(std::string_view text) {
    if (auto cubin = attempt(text)) return std::move(*cubin);
    refuse();
  }

  // Throws if the machine is at fault, which must not decide what a bundle holds.
  std::optional<std::string> attempt(std::string_view text) {
    const std::string target = to_string(target_.as(ImageKind::cubin));
    const auto tool = compile::file_digest(program_, pipeline_.store());
    if (!tool) throw_read_error(program_, ENOENT);
    const Digest key =
        Hasher().add("assembled 1").add(*tool).add(target).add(digest_of(text)).finish();
    if (auto cubin = pipeline_.store().get(key)) return cubin;

    const TemporaryDirectory scratch;
    write_file(scratch / "fallback.ptx", text, AtomicFile::Durability::quick);
    const compile::Budget::Lease lease(pipeline_.budget());
    const Outcome outcome =
        run({{program_, "-arch=" + target, "-m64", "fallback.ptx", "-o", "fallback.cubin"},
             {},
             scratch.path()});
    messages_ = outcome.err;
    if (!outcome.ok()) {
      constexpr int refused = 255;
      if (outcome.status != refused || contains(messages_, "fallback.cubin") ||
          contains(messages_, "Memory allocation"))
        refuse();
      return std::nullopt;
    }
    std::string cubin = read_file(scratch / "fallback.cubin");
    if (!formats::Cubin(cubin).relocatable()) pipeline_.store().put(key, cubin);
    return cubin;
  }

 private:
  [[noreturn]] void refuse() const {
    throw Error(
        {.code = code::invalid_ptx,
         .problem = fmt::format("the {} PTX of `{}` does not assemble, so no driver could run it",
                                to_string(target_), variant_.source),
         .location = variant_.location,
         .helps = advice_on(messages_),
         .output = messages_},
        Exit::finding);
  }

  Target target_;
  const fleet::VariantConfig& variant_;
  fs::path program_;
  compile::Pipeline& pipeline_;
  std::string messages_;
};

// Uncompressed, because it is meant for old drivers, which may not read the toolkit's compression.
void lower(BuiltImage& built, const formats::FatbinEntry& entry, Ptxas& ptxas) {
  const std::string lowered =
      lower_ptx(expand(entry), [&](std::string_view ptx) { return ptxas.attempt(ptx); });
  built.fatbin = formats::plain_fatbin(entry, lowered);
  built.image.traits.ptx = formats::read_ptx_traits(lowered).ptx;
  built.image.traits.compression = Compression::none;
}

void check_targets(const formats::Fatbin& fatbin, const fleet::VariantPlan& variant) {
  std::vector<std::string> built;
  std::vector<std::string> planned;
  built.reserve(fatbin.entries.size());
  planned.reserve(variant.targets.size());
  for (const formats::FatbinEntry& entry : fatbin.entries)
    built.push_back(entry.known_kind ? to_string(entry.traits.target) : "an unknown kind of image");
  for (const Target& target : variant.targets) planned.push_back(to_string(target));
  if (std::ranges::is_permutation(built, planned)) return;
  throw Error({.code = code::unplanned_images,
               .problem = fmt::format("nvcc did not build the planned targets for `{}`",
                                      variant.config.source),
               .location = variant.config.location,
               .notes = {"planned: " + join(planned, ", "), "built: " + join(built, ", ")},
               .helps = {"remove targets from NVCC_APPEND_FLAGS, NVCC_PREPEND_FLAGS and response "
                         "files, and add them to the fleet"}},
              Exit::finding);
}

const formats::FatbinEntry* find_entry(const formats::Fatbin& fatbin, const Target& target) {
  const auto found =
      std::ranges::find(fatbin.entries, target, [](auto& e) { return e.traits.target; });
  return found == fatbin.entries.end() ? nullptr : &*found;
}

std::vector<BuiltImage> split_images(const formats::Fatbin& fatbin,
                                     const fleet::VariantPlan& variant,
                                     const toolkit::Toolkit& toolkit, compile::Pipeline& pipeline) {
  check_targets(fatbin, variant);
  if (std::ranges::any_of(fatbin.entries, [](auto& entry) { return entry.traits.concatenated; }))
    throw formats::FormatError("`--concat` has joined its images, which a bundle keeps apart");
  std::vector<BuiltImage> images;
  for (const Target& target : variant.targets) {
    const formats::FatbinEntry& entry = *find_entry(fatbin, target);
    const formats::FatbinEntry* assembled = find_entry(fatbin, target.as(ImageKind::cubin));
    Ptxas ptxas(target, variant.config, toolkit, pipeline);
    const std::string code = assembled ? expand(*assembled) : ptxas.assemble(expand(entry));
    const formats::Cubin cubin(code);
    if (cubin.relocatable())
      throw formats::FormatError("it is relocatable code, which needs a device link");
    if (cubin.traits().tile_cubin)
      throw formats::FormatError("it is only tile code, as under `--tile-only`");

    Image image{.traits = entry.traits, .kernels = cubin.kernels(), .variables = cubin.variables()};
    image.traits.toolkit = toolkit.version;
    images.push_back({std::move(image), alone_in_a_fatbin(entry)});
    if (variant.lower_ptx && target.kind == ImageKind::ptx) lower(images.back(), entry, ptxas);
  }
  return images;
}

}  // namespace

std::vector<BuiltImage> split_into_images(std::string_view fatbin,
                                          const fleet::VariantPlan& variant,
                                          const toolkit::Toolkit& toolkit,
                                          compile::Pipeline& pipeline) {
  try {
    return split_images(formats::read_fatbin(fatbin), variant, toolkit, pipeline);
  } catch (const formats::FormatError& error) {
    throw Error({.code = code::unplanned_images,
                 .problem = fmt::format("cannot use what nvcc built for `{}`: {}",
                                        variant.config.source, error.what()),
                 .location = variant.config.location,
                 .helps = {"check the flags, NVCC_APPEND_FLAGS and the free space under TMPDIR; "
                           "with a very new toolkit, upgrade cubinet"}},
                Exit::finding);
  }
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
