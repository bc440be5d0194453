#include "fleet/plan/prebuilt_requirements.h"

#include <algorithm>

#include "core/gpu.h"
#include "fleet/codes.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

int major_of(const Target& target) { return current_sm(target.sm) / 10; }

std::vector<Target> targets_in(const Prebuilt& file) {
  return transformed(file.images, [](auto& image) { return image.traits.target; });
}

// The narrowest that all the images stay within.
Target common_requirement(const Prebuilt& file) {
  const std::vector<Target> targets = targets_in(file);
  const int oldest = std::ranges::min(targets, {}, [](auto& t) { return current_sm(t.sm); }).sm;
  for (const Suffix suffix : {Suffix::arch, Suffix::family}) {
    const Target requirement{ImageKind::cubin, oldest, suffix};
    const auto shares_it = [&](const Target& target) {
      return target.suffix >= suffix && stays_within(target, requirement);
    };
    if (suffix_exists(oldest, suffix) && std::ranges::all_of(targets, shares_it))
      return requirement;
  }
  return {ImageKind::cubin, oldest};
}

// Such a file runs on no GPU of a later major version, though they meet `sm_80`.
bool is_confined_to_a_family(const VariantConfig& variant) {
  if (!variant.implied_requirement || variant.prebuilt->has_ptx()) return false;
  const std::vector<Target> targets = targets_in(*variant.prebuilt);
  return std::ranges::count(targets, major_of(targets[0]), major_of) == std::ssize(targets);
}

// `sm_80f` says exactly where sm_80 cubins run, but is no name that users know, so it is taken
// only where `sm_80` would go wrong: an optional module would claim later GPUs, or a source
// for the same GPUs would tie. It would outrank `sm_86`, which must not happen.
bool needs_family_requirement(const Target& own, const ModuleConfig& module) {
  bool is_needed = module.optional;
  for (const VariantConfig& other : module.variants) {
    const Target theirs = other.requirement.value_or(Target{});
    if (theirs.suffix != Suffix::none || major_of(theirs) != major_of(own) ||
        is_confined_to_a_family(other))
      continue;
    if (theirs.sm > own.sm) return false;
    is_needed = is_needed || !other.prebuilt;
  }
  return is_needed;
}

}  // namespace

bool stays_within(const Target& target, const Target& requirement) {
  const Suffix reach =
      target.kind == ImageKind::cubin ? std::max(target.suffix, Suffix::family) : target.suffix;
  return reach >= requirement.suffix && meets(target.sm, requirement);
}

void check_declared_requirement(const VariantConfig& variant) {
  if (!variant.prebuilt || !variant.requirement) return;
  const Target& declared = *variant.requirement;
  const std::vector<Target> targets = targets_in(*variant.prebuilt);
  if (std::ranges::any_of(targets, [&](auto& target) { return stays_within(target, declared); }))
    return;
  throw Error({.code = code::contradicts_file,
               .problem = fmt::format("`{}` is declared to require {}, but is built for {}",
                                      variant.source, declared, targets_in_words(targets)),
               .location = variant.location,
               .helps = {fmt::format("remove `requires`, or build the file for {}", declared)}});
}

void imply_requirements(ModuleConfig& module) {
  for (VariantConfig& variant : module.variants) {
    variant.implied_requirement = variant.prebuilt != nullptr && !variant.requirement;
    if (variant.implied_requirement) variant.requirement = common_requirement(*variant.prebuilt);
  }
  for (VariantConfig& variant : module.variants) {
    std::optional<Target>& own = variant.requirement;
    if (own && own->suffix == Suffix::none && is_confined_to_a_family(variant) &&
        needs_family_requirement(*own, module))
      own->suffix = Suffix::family;
  }
}

}  // namespace cubinet::fleet
