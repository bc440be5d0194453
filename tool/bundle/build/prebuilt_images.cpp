#include "bundle/build/prebuilt_images.h"

#include <algorithm>

#include "bundle/build/compiler_output.h"
#include "bundle/build/ptx_lowering.h"
#include "bundle/codes.h"
#include "formats/cubin.h"
#include "formats/fatbin.h"
#include "formats/ptx.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// Assembles PTX that another toolkit wrote, which may be older or newer than this one.
class ForeignPtx {
 public:
  ForeignPtx(std::string text, const ImageTraits& traits, const fleet::VariantConfig& variant,
             const Ptxas& ptxas)
      : traits_(traits), variant_(variant), ptxas_(ptxas), text_(std::move(text)) {
    // ptxas refuses a version newer than its own unread, though the code seldom needs it.
    if (is_newer()) text_ = as_ptx_version(text_, ptxas.toolkit.ptx);
    // It still reads PTX for a GPU that it has dropped.
    const std::vector<Target>& known = ptxas.toolkit.targets;
    const bool is_dropped = traits.target.sm < known.front().sm;
    target_ = is_dropped ? known.front() : traits.target;
  }

  std::string cubin() const { return cubin_of(ptxas_.assemble(text_, target_)); }

  std::string lowered() const {
    return lower_ptx(text_, [&](std::string_view ptx) -> std::optional<std::string> {
      const compile::ActionResult result = ptxas_.assemble(std::string(ptx), target_);
      if (is_refusal(result)) return std::nullopt;
      return cubin_of(result);
    });
  }

 private:
  bool is_newer() const { return traits_.ptx > ptxas_.toolkit.ptx; }

  std::string cubin_of(const compile::ActionResult& result) const {
    if (result.ok() && result.outputs[0]) return result.outputs[0]->bytes;
    const toolkit::Toolkit& toolkit = ptxas_.toolkit;
    Diagnostic error{
        .code = code::invalid_ptx,
        .problem = fmt::format("the {} PTX of `{}` does not assemble with CUDA {}", traits_.target,
                               variant_.source, toolkit.version),
        .location = variant_.location,
        .output = readable_output(replace_all(result.err, "fallback.ptx", variant_.source))};
    if (!is_refusal(result))
      error.helps = {"check the free memory, and the free space under TMPDIR"};
    else if (is_newer() || !toolkit.supports(target_))
      error.helps = {fmt::format(
          "it is PTX {}; name a toolkit of CUDA {} or later with `--nvcc`, or give a cubin",
          traits_.ptx, least_cuda({.target = traits_.target, .ptx = traits_.ptx}))};
    else
      error.helps = {
          "make the PTX again, for a target that has its instructions and with "
          "nothing left to link"};
    throw as_finding(std::move(error));
  }

  ImageTraits traits_;
  const fleet::VariantConfig& variant_;
  const Ptxas& ptxas_;
  std::string text_;
  Target target_;
};

std::string stored_with(Compression compression, const formats::FatbinEntry& entry) {
  if (entry.traits.compression == compression) return formats::fatbin_of(entry);
  if (compression == Compression::none) return formats::plain_fatbin(entry, expand(entry));
  const std::optional<std::string> smaller = formats::recompressed(entry);
  return smaller ? formats::fatbin_header(smaller->size()) + *smaller : formats::fatbin_of(entry);
}

BuiltImage take_image(const fleet::VariantPlan& variant, const ImageTraits& planned,
                      const Ptxas& ptxas) {
  const fleet::PrebuiltImage& given = *variant.config.prebuilt->find(planned.target);
  const formats::FatbinEntry entry = formats::read_fatbin(given.fatbin).entries[0];
  BuiltImage built{{.traits = given.traits}};
  std::string code = expand(entry);
  if (planned.target.kind == ImageKind::ptx) {
    const ForeignPtx ptx(code, given.traits, variant.config, ptxas);
    code = ptx.cubin();
    if (variant.lower_ptx) {
      const std::string lowered = ptx.lowered();
      built.fatbin = formats::plain_fatbin(entry, lowered);
      built.image.traits.ptx = formats::read_ptx_traits(lowered).ptx;
    }
  }
  if (built.fatbin.empty()) built.fatbin = stored_with(planned.compression, entry);

  const formats::Cubin cubin(code);
  built.image.kernels = cubin.kernels();
  built.image.variables = cubin.variables();
  built.image.traits.compression = formats::read_fatbin(built.fatbin).entries[0].traits.compression;
  return built;
}

}  // namespace

std::vector<BuiltImage> take_prebuilt_images(const fleet::VariantPlan& variant,
                                             const std::vector<Target>& targets,
                                             const Ptxas& ptxas) try {
  std::vector<BuiltImage> images;
  for (const fleet::PlannedTarget& planned : variant.reasons)
    if (std::ranges::count(targets, planned.target) != 0)
      images.push_back(take_image(variant, planned.traits, ptxas));
  return images;
} catch (const formats::FormatError& error) {
  throw as_finding({.code = code::unplanned_images,
                    .problem = fmt::format("cannot use what ptxas built for `{}`: {}",
                                           variant.config.source, error.what()),
                    .location = variant.config.location,
                    .helps = {"with a very new toolkit, upgrade cubinet"}});
}

}  // namespace cubinet::bundle
