#include "build/images.h"

#include <fmt/core.h>

#include <algorithm>

#include "build/feature_targets.h"
#include "cache/file_identity.h"
#include "cache/record.h"
#include "formats/cubin.h"
#include "formats/fatbin.h"
#include "support/text.h"

namespace cubinet {
namespace {

std::string alone_in_a_fatbin(const FatbinEntry& entry) {
  return std::string(fatbin_signature) + RecordWriter().add(entry.bytes.view()).bytes();
}

// nvcc only parses PTX that it does not assemble, so an instruction that the target
// lacks would first be noticed by a user's driver.
std::string assemble(const FatbinEntry& ptx, const VariantPlan& variant, const Toolkit& toolkit,
                     Pipeline& pipeline) {
  const fs::path ptxas = toolkit.bin / "ptxas";
  const std::string target = to_string(ptx.traits.target.as(ImageKind::cubin));
  const std::string text = expand(ptx);
  const auto tool = file_digest(ptxas, pipeline.store());
  if (!tool) throw_read_error(ptxas, ENOENT);
  const Digest key =
      Hasher().add("assembled 1").add(*tool).add(target).add(digest_of(text)).finish();
  if (auto cubin = pipeline.store().get(key)) return std::move(*cubin);

  const TemporaryDirectory scratch;
  write_file(scratch / "fallback.ptx", text, AtomicFile::Durability::quick);
  const Budget::Lease lease(pipeline.budget());
  const Outcome outcome =
      run({{ptxas, "-arch=" + target, "-m64", "fallback.ptx", "-o", "fallback.cubin"},
           {},
           scratch.path()});
  if (!outcome.ok())
    throw Error(
        {.code = Code::invalid_ptx,
         .problem = fmt::format("the {} PTX of `{}` does not assemble, so no driver could run it",
                                to_string(ptx.traits.target), variant.config.source),
         .location = variant.config.location,
         .helps = advice_on(outcome.err),
         .output = outcome.err},
        Exit::finding);
  std::string cubin = read_file(scratch / "fallback.cubin");
  if (!Cubin(cubin).relocatable()) pipeline.store().put(key, cubin);
  return cubin;
}

void check_targets(const Fatbin& fatbin, const VariantPlan& variant) {
  std::vector<std::string> built;
  std::vector<std::string> planned;
  built.reserve(fatbin.entries.size());
  planned.reserve(variant.targets.size());
  for (const FatbinEntry& entry : fatbin.entries)
    built.push_back(entry.known_kind ? to_string(entry.traits.target) : "an unknown kind of image");
  for (const Target& target : variant.targets) planned.push_back(to_string(target));
  if (std::ranges::is_permutation(built, planned)) return;
  throw Error({.code = Code::unplanned_images,
               .problem = fmt::format("nvcc did not build the planned targets for `{}`",
                                      variant.config.source),
               .location = variant.config.location,
               .notes = {"planned: " + join(planned, ", "), "built: " + join(built, ", ")},
               .helps = {"remove targets from NVCC_APPEND_FLAGS, NVCC_PREPEND_FLAGS and response "
                         "files, and add them to the fleet"}},
              Exit::finding);
}

const FatbinEntry* find_entry(const Fatbin& fatbin, const Target& target) {
  const auto found =
      std::ranges::find(fatbin.entries, target, [](auto& e) { return e.traits.target; });
  return found == fatbin.entries.end() ? nullptr : &*found;
}

std::vector<BuiltImage> split(const Fatbin& fatbin, const VariantPlan& variant,
                              const Toolkit& toolkit, Pipeline& pipeline) {
  check_targets(fatbin, variant);
  std::vector<BuiltImage> images;
  for (const Target& target : variant.targets) {
    const FatbinEntry& entry = *find_entry(fatbin, target);
    const FatbinEntry* assembled = find_entry(fatbin, target.as(ImageKind::cubin));
    const std::string code =
        assembled ? expand(*assembled) : assemble(entry, variant, toolkit, pipeline);
    const Cubin cubin(code);
    if (cubin.relocatable()) throw FormatError("it is relocatable code, which needs a device link");

    Image image{.traits = entry.traits, .kernels = cubin.kernels(), .variables = cubin.variables()};
    image.traits.toolkit = toolkit.version;
    images.push_back({std::move(image), alone_in_a_fatbin(entry)});
  }
  return images;
}

}  // namespace

std::vector<BuiltImage> split_into_images(std::string_view fatbin, const VariantPlan& variant,
                                          const Toolkit& toolkit, Pipeline& pipeline) {
  try {
    return split(read_fatbin(fatbin), variant, toolkit, pipeline);
  } catch (const FormatError& error) {
    throw Error({.code = Code::unplanned_images,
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

}  // namespace cubinet
