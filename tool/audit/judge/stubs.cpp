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
// from, and the two are never compared.
std::vector<const FoundImage*> images_to_compare(const FoundImage& chosen,
                                                 const FoundModule& module) {
  std::set<decltype(source_of(chosen))> assembled;
  for (const FoundImage& image : module.images)
    if (image.opened && image.is(ImageKind::cubin)) assembled.insert(source_of(image));
  std::vector<const FoundImage*> others;
  for (const FoundImage& image : module.images) {
    const bool is_jit = image.needs_jit();
    if (!image.opened || &image == &chosen || (is_jit && assembled.contains(source_of(image))))
      continue;
    if (is_jit == chosen.needs_jit() || source_of(image) != source_of(chosen))
      others.push_back(&image);
  }
  std::ranges::stable_sort(others, {}, [&](const FoundImage* image) {
    return std::abs(image->traits.target.sm - chosen.traits.target.sm);
  });
  return others;
}

// `quantize_q8<T>` for `quantize_fp4<T>`: a template whose name differs in its last word.
bool has_working_variant(const FoundKernel& kernel, const FoundModule& module,
                         const FoundImage& chosen) {
  const auto stem_of = [](const FoundKernel& each) {
    return std::string_view(each.family).substr(0, each.family.rfind('_') + 1);
  };
  return !stem_of(kernel).empty() &&
         std::ranges::any_of(chosen.kernels, [&](const KernelCopy& copy) {
           const FoundKernel& other = module.kernels[copy.kernel];
           return copy.body == Body::works && other.is_template &&
                  stem_of(other) == stem_of(kernel);
         });
}

// From Hopper on, a name stands for one generation and not for all that follow.
bool is_meant_for(const FoundKernel& kernel, int sm) {
  return kernel.named_sm <= sm && (kernel.named_sm < 90 || kernel.named_sm / 10 == sm / 10);
}

bool is_from_older_target(const Stub& stub, const FoundImage& chosen, int sm) {
  if (chosen.source_sm / 10 >= sm / 10) return false;
  if (!stub.with_body) return always_fails(stub.body) && !stub.is_blanked_out && !stub.guarded;
  const int with_body = stub.with_body->source_sm;
  return stub.with_body->traits.target.suffix == Suffix::none && with_body > chosen.source_sm &&
         with_body <= sm;
}

bool spans_generations(const FoundModule& module) {
  return std::ranges::any_of(module.images, [&](const FoundImage& image) {
    return image.traits.target.sm / 10 != module.images[0].traits.target.sm / 10;
  });
}

}  // namespace

bool does_more(Body other, Body own) {
  if (own == Body::prints) return other == Body::works;
  if (own == Body::empty) return other == Body::prints || other >= Body::may_work;
  return other >= Body::unclear || (own == Body::absent && other == Body::prints);
}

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
  const bool family_works = family != working_families_.end();
  const bool is_for_newer_gpu = kernel.named_sm > sm_;
  const bool is_superseded =
      kernel.named_sm != 0 && family_works && family->second > kernel.named_sm;
  if (is_for_newer_gpu || is_superseded) return true;
  if (!stub.with_body) return kernel.is_template && family_works && spans_generations(module);
  // A kernel that this very generation was meant to run is guarded by nothing.
  return only_specific && stub.with_body->traits.target.sm / 10 != sm_ / 10;
}

std::vector<Stub> StubFinder::find(const FoundModule& module, const FoundImage& chosen,
                                   const std::vector<uint32_t>& kernels) const {
  std::vector<Stub> stubs;
  std::optional<std::vector<const FoundImage*>> others;
  for (const uint32_t kernel : kernels) {
    Stub stub{kernel, chosen.body_of(kernel)};
    if (stub.body >= Body::unclear || module.kernels[kernel].unregistered) continue;
    if (!others) others = images_to_compare(chosen, module);
    bool only_specific = true;
    for (const FoundImage* other : *others) {
      if (!does_more(other->body_of(kernel), stub.body)) continue;
      if (!stub.with_body) stub.with_body = other;
      only_specific &= other->traits.target.suffix != Suffix::none;
    }
    const FoundKernel& found = module.kernels[kernel];
    const bool lacks_named_target = stub.body == Body::prints && stub.with_body == nullptr &&
                                    is_meant_for(found, sm_) && found.named_sm > chosen.source_sm;
    if (!stub.with_body && !always_fails(stub.body) && !found.only_on_host && !lacks_named_target)
      continue;
    // Projects blank out the instantiations that they never launch, on every target alike.
    stub.is_blanked_out =
        always_fails(stub.body) && stub.with_body == nullptr && found.is_template &&
        (working_families_.contains(found.family) || has_working_variant(found, module, chosen));
    stub.guarded = !found.only_on_host && is_guarded(module, stub, only_specific);
    stub.is_from_older_target = lacks_named_target || is_from_older_target(stub, chosen, sm_);
    stubs.push_back(stub);
  }
  return stubs;
}

}  // namespace cubinet::audit
