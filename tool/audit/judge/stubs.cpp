#include "audit/judge/stubs.h"

#include <algorithm>
#include <set>
#include <tuple>

namespace cubinet::audit {
namespace {

auto source_of(const FoundImage& image) {
  return std::tuple(image.variant, image.source_sm, image.traits.target.suffix);
}

// ptxas removes code that has no effect, so a cubin speaks for the PTX that it came
// from, and the two never testify against each other.
std::vector<const FoundImage*> witnesses_against(const FoundImage& chosen,
                                                 const FoundModule& module) {
  std::set<decltype(source_of(chosen))> assembled;
  for (const FoundImage& image : module.images)
    if (image.opened && image.is(ImageKind::cubin)) assembled.insert(source_of(image));
  std::vector<const FoundImage*> witnesses;
  for (const FoundImage& image : module.images) {
    const bool is_jit = image.needs_jit();
    if (!image.opened || &image == &chosen || (is_jit && assembled.contains(source_of(image))))
      continue;
    if (is_jit == chosen.needs_jit() || source_of(image) != source_of(chosen))
      witnesses.push_back(&image);
  }
  std::ranges::stable_sort(witnesses, {}, [&](const FoundImage* image) {
    return std::abs(image->traits.target.sm - chosen.traits.target.sm);
  });
  return witnesses;
}

bool does_more(Body other, Body own) {
  if (own == Body::prints) return other == Body::works;
  if (own == Body::empty) return other == Body::prints || other >= Body::may_work;
  return other >= Body::unclear || (own == Body::absent && other == Body::prints);
}

bool spans_generations(const FoundModule& module) {
  return std::ranges::any_of(module.images, [&](const FoundImage& image) {
    return image.traits.target.sm / 10 != module.images[0].traits.target.sm / 10;
  });
}

}  // namespace

void StubFinder::add_chosen(const FoundModule& module, const FoundImage& chosen) {
  for (const KernelCopy& copy : chosen.kernels) {
    if (copy.body != Body::works) continue;
    const FoundKernel& kernel = module.kernels[copy.kernel];
    int& newest = working_families_[kernel.family];
    newest = std::max(newest, kernel.named_sm);
  }
}

bool StubFinder::is_guarded(const FoundModule& module, const Stub& stub, bool only_specific) const {
  const FoundKernel& kernel = module.kernels[stub.kernel];
  const auto family = working_families_.find(kernel.family);
  const bool has_working_kin = family != working_families_.end();
  if (kernel.named_sm > sm_) return true;
  if (kernel.named_sm != 0 && has_working_kin && family->second > kernel.named_sm) return true;
  // Projects blank out the instantiations that they never launch, on every target alike.
  if (!stub.witness) return kernel.is_template && has_working_kin && spans_generations(module);
  // A kernel that this very generation was meant to run is guarded by nothing.
  return only_specific && stub.witness->traits.target.sm / 10 != sm_ / 10;
}

std::vector<Stub> StubFinder::find(const FoundModule& module, const FoundImage& chosen,
                                   const std::vector<uint32_t>& kernels) const {
  std::vector<Stub> stubs;
  std::optional<std::vector<const FoundImage*>> witnesses;
  for (const uint32_t kernel : kernels) {
    Stub stub{kernel, chosen.body_of(kernel)};
    if (stub.body >= Body::unclear || module.kernels[kernel].unregistered) continue;
    if (!witnesses) witnesses = witnesses_against(chosen, module);
    bool only_specific = true;
    for (const FoundImage* witness : *witnesses) {
      if (!does_more(witness->body_of(kernel), stub.body)) continue;
      if (!stub.witness) stub.witness = witness;
      only_specific &= witness->traits.target.suffix != Suffix::none;
    }
    if (!stub.witness && !always_fails(stub.body)) continue;
    stub.guarded = is_guarded(module, stub, only_specific);
    stubs.push_back(stub);
  }
  return stubs;
}

}  // namespace cubinet::audit
