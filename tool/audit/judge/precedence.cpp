#include "audit/judge/precedence.h"

#include <algorithm>

#include "core/gpu.h"
#include "core/selection.h"

namespace cubinet::audit {
namespace {

// A driver that does not know an entry's form passes over it.
bool is_candidate(const FoundImage& image, const Device& device) {
  const Target& target = image.traits.target;
  return image.known_kind && !image.stored_with_others &&
         image.traits.compression != Compression::unknown &&
         suffix_exists(target.sm, target.suffix) && judge_target(target, device).fit == Fit::yes;
}

}  // namespace

bool outranks(const FoundImage& later, const FoundImage& earlier) {
  if (later.traits.target != earlier.traits.target)
    return is_preferred(later.traits.target, earlier.traits.target);
  return later.yields != earlier.yields ? earlier.yields : later.needs_jit();
}

const FoundImage* drivers_pick(const FoundModule& module, const Device& device, Loading loading) {
  // Whether the driver reads concatenated images would then decide.
  const auto may_compete = [&](const FoundImage& image) {
    return image.stored_with_others && judge_target(image.traits.target, device).fit != Fit::no;
  };
  if (std::ranges::any_of(module.images, may_compete)) return nullptr;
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
