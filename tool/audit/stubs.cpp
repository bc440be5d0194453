#include "audit/stubs.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>

#include "core/gpu.h"

namespace cubinet {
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
    const bool is_ptx = image.is(ImageKind::ptx);
    if (!image.opened || &image == &chosen || (is_ptx && assembled.contains(source_of(image))))
      continue;
    if (is_ptx == chosen.is(ImageKind::ptx) || source_of(image) != source_of(chosen))
      witnesses.push_back(&image);
  }
  std::ranges::stable_sort(witnesses, {}, [&](const FoundImage* image) {
    return std::abs(image->traits.target.sm - chosen.traits.target.sm);
  });
  return witnesses;
}

bool does_more(Body other, Body own) {
  if (own == Body::prints) return other == Body::works;
  if (other == Body::prints) return !always_fails(own);
  return other == Body::works || other == Body::unclear;
}

// The newest architecture that a name such as `cutlass::arch::Sm90` mentions, or zero.
int named_sm(std::string_view symbol) {
  int newest = 0;
  for (size_t at = 0; at + 4 <= symbol.size(); ++at) {
    if (std::tolower(static_cast<unsigned char>(symbol[at])) != 's' ||
        std::tolower(static_cast<unsigned char>(symbol[at + 1])) != 'm')
      continue;
    // In a symbol, the next name's length can follow at once.
    const size_t start = at + (symbol[at + 2] == '_' ? 3 : 2);
    const std::string_view digits = symbol.substr(start, symbol[start] == '1' ? 3 : 2);
    if (digits.find_first_not_of("0123456789") != std::string_view::npos) continue;
    if (const int sm = std::stoi(std::string(digits)); find_generation(sm))
      newest = std::max(newest, sm);
  }
  return newest;
}

int newest_working_sm(const FoundModule& module, const FoundImage& image) {
  int newest = 0;
  for (const KernelCopy& copy : image.kernels)
    if (copy.body == Body::works)
      newest = std::max(newest, named_sm(module.kernels[copy.kernel].symbol));
  return newest;
}

}  // namespace

std::vector<Stub> find_stubs(const FoundModule& module, const FoundImage& chosen,
                             const std::vector<uint32_t>& kernels, int sm) {
  std::vector<Stub> stubs;
  std::optional<std::vector<const FoundImage*>> witnesses;
  std::optional<int> successor;
  for (const uint32_t kernel : kernels) {
    Stub stub{kernel, chosen.body_of(kernel)};
    if (stub.body >= Body::unclear) continue;
    if (!witnesses) witnesses = witnesses_against(chosen, module);
    bool only_specific = true;
    for (const FoundImage* witness : *witnesses) {
      if (!does_more(witness->body_of(kernel), stub.body)) continue;
      if (!stub.witness) stub.witness = witness;
      only_specific &= witness->traits.target.suffix != Suffix::none;
    }
    if (!stub.witness && !always_fails(stub.body)) continue;

    // A kernel that this very GPU was meant to run is guarded by nothing.
    const int named = named_sm(module.kernels[kernel].symbol);
    if (!successor) successor = newest_working_sm(module, chosen);
    if (named != 0)
      stub.guarded = named > sm || named < *successor ||
                     (stub.witness && only_specific && named / 10 != sm / 10);
    else
      stub.guarded =
          stub.witness && only_specific && stub.witness->traits.target.sm / 10 != sm / 10;
    stubs.push_back(stub);
  }
  return stubs;
}

}  // namespace cubinet
