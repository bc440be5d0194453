#include "fleet/plan/prebuilt_plan.h"

#include <algorithm>
#include <map>

#include "core/selection.h"
#include "fleet/codes.h"
#include "fleet/plan/prebuilt_requirements.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::fleet {
namespace {

ImageTraits compressed_with(ImageTraits image, Compression compression) {
  image.compression = compression;
  return image;
}

// A pool with no stated driver is taken to have only what the code itself needs.
bool zstd_costs_no_pool(const ImageTraits& image, const std::vector<Pool>& pools) {
  const ImageTraits plain = compressed_with(image, Compression::none);
  const ImageTraits zstd = compressed_with(image, Compression::zstd);
  return std::ranges::all_of(pools, [&](const Pool& pool) {
    const Fit fit = judge(plain, pool.device()).fit;
    if (fit == Fit::no) return true;
    return pool.driver.stated() ? judge(zstd, pool.device()).fit == fit
                                : least_cuda(zstd, pool.sm) == least_cuda(plain, pool.sm);
  });
}

ImageTraits as_stored(const ImageTraits& image, const Policy& policy,
                      const std::vector<Pool>& pools) {
  if (policy.lower_ptx && image.target.kind == ImageKind::ptx) return at_best_lowered(image);
  if (policy.storage == Storage::compact) return compressed_with(image, Compression::none);
  if (zstd_costs_no_pool(image, pools)) return compressed_with(image, Compression::zstd);
  return image.compression == Compression::zstd ? compressed_with(image, Compression::none) : image;
}

std::string origin_of(const ImageTraits& image) {
  if (image.target.kind == ImageKind::ptx) return "prebuilt PTX, which the driver compiles";
  return image.toolkit.known() ? fmt::format("prebuilt with CUDA {}", image.toolkit) : "prebuilt";
}

}  // namespace

PrebuiltPlanner::PrebuiltPlanner(const VariantConfig& variant, CodeNeeds needs,
                                 const BundleConfig& bundle, const std::vector<Pool>& pools)
    : variant_(variant), needs_(std::move(needs)), bundle_(bundle), pools_(pools) {
  for (const PrebuiltImage& image : variant.prebuilt->images)
    if (stays_within(image.traits.target, variant.requirement.value_or(Target{})))
      images_.push_back(as_stored(image.traits, bundle.policy, pools));
  std::ranges::sort(images_, is_preferred, &ImageTraits::target);
}

// The loader's first choice; or all that may fit, if none is certain to.
std::vector<const ImageTraits*> PrebuiltPlanner::images_for(const Pool& pool) const {
  if (!needs_.admits(pool.sm)) return {};
  std::vector<const ImageTraits*> doubtful;
  for (const ImageTraits& image : images_) {
    const Fit fit = judge(image, pool.device()).fit;
    if (fit == Fit::yes) return {&image};
    if (fit == Fit::unknown) doubtful.push_back(&image);
  }
  return doubtful;
}

std::vector<PlannedTarget> PrebuiltPlanner::plan() const {
  std::map<Target, PlannedTarget> kept;
  const auto keep = [&](const ImageTraits& image, const std::string& reason) -> PlannedTarget& {
    return kept.try_emplace(image.target, PlannedTarget{image.target, {}, reason, image})
        .first->second;
  };
  for (const Pool& pool : pools_)
    for (const ImageTraits* image : images_for(pool))
      keep(*image, origin_of(*image)).pools.push_back(pool.name);
  if (kept.empty()) return {};

  const Fleet& fleet = bundle_.fleet;
  const bool wants_fallback =
      !fleet.is_architecture_list() && bundle_.policy.ptx == Policy::Ptx::fallback;
  for (const ImageTraits& image : images_) {
    const Target& target = image.target;
    if (std::ranges::count(fleet.targets, target) != 0)
      keep(image, "prebuilt, and listed");
    else if (wants_fallback && target.kind == ImageKind::ptx && target.suffix == Suffix::none)
      keep(image, "prebuilt PTX for GPUs outside the fleet");
  }
  return transformed(kept, [](const auto& entry) { return entry.second; });
}

std::string PrebuiltPlanner::obstacle(const Pool& pool) const {
  if (!images_for(pool).empty()) return {};
  const Device device = pool.device();
  const auto fit_of = [&](const ImageTraits& image) { return judge(image, device).fit; };
  const bool would_load = std::ranges::count(images_, Fit::no, fit_of) != std::ssize(images_);
  const bool is_declared = !variant_.implied_requirement && !needs_.has_features(pool.sm);
  if (would_load || is_declared) return "it " + needs_.obstacle(pool.sm);

  // An image for the pool's GPU says more than one for another.
  const ImageTraits& nearest = *std::ranges::min_element(
      images_, {}, [&](const auto& image) { return judge_target(image.target, device).fit; });
  return explain(judge(nearest, device).reason, nearest, device);
}

std::optional<Diagnostic> PrebuiltPlanner::doubt_about(const Pool& pool) const {
  const Device device = pool.device();
  const std::vector<const ImageTraits*> chosen = images_for(pool);
  if (!chosen.empty()) {
    const Judgement judgement = judge(*chosen[0], device);
    if (judgement.fit == Fit::yes) return std::nullopt;
    return as_warning(
        {.code = code::uncertain_pool,
         .problem = fmt::format("{} may be unable to run `{}`", describe(pool), variant_.source),
         .location = variant_.location,
         .notes = {explain(judgement.reason, *chosen[0], device)}});
  }
  const std::string advice = driver_advice(pool);
  if (advice.empty()) return std::nullopt;
  return as_warning({.code = code::passed_over,
                     .problem = fmt::format("{} has the GPU for `{}`, but not the driver",
                                            describe(pool), variant_.source),
                     .location = variant_.location,
                     .notes = {obstacle(pool)},
                     .helps = {advice}});
}

std::string PrebuiltPlanner::driver_advice(const Pool& pool) const {
  const auto meant = std::ranges::find_if(images_, [&](const ImageTraits& image) {
    return judge_target(image.target, pool.device()).fit == Fit::yes;
  });
  if (!needs_.admits(pool.sm) || meant == images_.end()) return {};
  return meant->target.kind == ImageKind::ptx && !bundle_.policy.lower_ptx
             ? "upgrade the driver, or try `--lower-ptx`"
             : "upgrade the driver, or make the file with an older toolkit";
}

std::vector<Diagnostic> PrebuiltPlanner::remarks() const {
  std::vector<Diagnostic> remarks;
  for (const Pool& pool : pools_)
    if (auto doubt = doubt_about(pool)) remarks.push_back(std::move(*doubt));

  const std::vector<Target> kept = targets_of(plan());
  std::vector<Target> unused;
  for (const PrebuiltImage& image : variant_.prebuilt->images)
    if (std::ranges::count(kept, image.traits.target) == 0) unused.push_back(image.traits.target);
  if (!kept.empty() && !unused.empty())
    remarks.push_back(
        as_note({.code = code::unused_variant,
                 .problem = fmt::format("no pool needs {} of `{}`, which the bundle leaves out",
                                        targets_in_words(unused), variant_.source),
                 .location = variant_.location}));
  return remarks;
}

}  // namespace cubinet::fleet
