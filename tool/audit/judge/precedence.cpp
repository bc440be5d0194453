#include "audit/judge/precedence.h"

#include "core/gpu.h"
#include "core/selection.h"

namespace cubinet::audit {
namespace {

bool is_candidate(const FoundImage& image, const Device& device) {
  return is_ordinary(image) && judge_target(image.traits.target, device).fit == Fit::yes;
}

}  // namespace

bool is_ordinary(const FoundImage& image) {
  const ImageTraits& traits = image.traits;
  return image.known_kind && !traits.concatenated && traits.compression != Compression::unknown &&
         suffix_exists(traits.target.sm, traits.target.suffix);
}

bool outranks(const FoundImage& later, const FoundImage& earlier) {
  if (later.traits.target != earlier.traits.target)
    return is_preferred(later.traits.target, earlier.traits.target);
  return later.yields != earlier.yields ? earlier.yields : later.needs_jit();
}

const FoundImage* drivers_pick(const FoundModule& module, const Device& device, Loading loading) {
  const FoundImage* picked = nullptr;
  for (const FoundImage& image : module.images) {
    if (loading == Loading::ptx_only && image.is(ImageKind::cubin)) continue;
    if (is_candidate(image, device) && (!picked || outranks(image, *picked))) picked = &image;
  }
  return picked;
}

// Unlike the driver, it takes nearer PTX over an older cubin.
const FoundImage* linkers_pick(const FoundModule& module, const Device& device) {
  const FoundImage* picked = nullptr;
  for (const FoundImage& image : module.images) {
    if (!is_candidate(image, device)) continue;
    const int lead = picked ? image.traits.target.sm - picked->traits.target.sm : 1;
    if (lead > 0 || (lead == 0 && outranks(image, *picked))) picked = &image;
  }
  return picked;
}

}  // namespace cubinet::audit
