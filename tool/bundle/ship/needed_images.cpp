#include "bundle/ship/needed_images.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "core/selection.h"
#include "util/append.h"
#include "util/interrupt.h"

namespace cubinet::bundle {
namespace {

// The levels at which a judgement can change: those of known drivers, and of the images.
std::set<Version> cuda_levels(const Module& module, const fleet::Pool& pool) {
  constexpr int first_with_runtime = 12;
  const Version newest = newest_known_cuda();
  std::set<Version> levels{{newest.major, newest.minor + 1}, pool.driver.cuda, pool.cuda_compat};
  for (const CudaRelease& release : known_releases()) levels.insert(release.cuda);
  for (const Image* image : images_of(module))
    levels.insert({least_cuda(image->traits, pool.sm), image->traits.toolkit});
  std::erase_if(levels, [](Version level) { return level.major < first_with_runtime; });
  return levels;
}

bool may_have(const fleet::Pool& pool, Version level) {
  if (level == pool.cuda_compat) return true;
  if (pool.driver.stated()) return pool.driver.cuda <= level && level <= pool.driver.cuda_limit;
  const std::optional<int> branch = first_branch_with(level);
  const Driver driver = branch ? Driver::from_branch(*branch) : Driver::from_cuda(level);
  return judge_driver_has_gpu({pool.sm, driver}).fit != Fit::no;
}

// Each pool as reports see it, and as the loader does, which knows the driver's exact level.
// Of the devices that judge every image alike, one is enough.
std::vector<Device> devices_for(const Module& module, const std::vector<fleet::Pool>& pools) {
  std::vector<Device> devices;
  std::set<std::pair<int, std::vector<Fit>>> seen;
  const auto add = [&](const Device& device) {
    std::vector<Fit> fits;
    for (const Image* image : images_of(module)) fits.push_back(judge(image->traits, device).fit);
    if (seen.emplace(device.sm, std::move(fits)).second) devices.push_back(device);
  };
  for (const fleet::Pool& pool : pools) {
    add(pool.device());
    for (const Version level : cuda_levels(module, pool))
      if (may_have(pool, level)) add({pool.sm, Driver::from_cuda(level)});
  }
  return devices;
}

// One choice that must not change: for a kernel, or for the module as a whole.
struct Answer {
  Device device;
  std::vector<Candidate> ranked;  // the images that could be tried, best first
};

// The choices of the original, which are in the same order for a pruned copy.
class Questions {
 public:
  Questions(const Module& module, const std::vector<fleet::Pool>& pools)
      : devices_(devices_for(module, pools)) {
    for (const Image* image : images_of(module))
      for (const Kernel& kernel : image->kernels) symbols_.insert(kernel.symbol);
  }

  std::vector<Answer> ask(const Module& module) const {
    std::vector<Answer> answers;
    for (const Device& device : devices_) {
      throw_if_interrupted();
      answers.push_back({device, rank_images(module, device)});
      const KernelRanker ranker(module, device);
      for (const std::string_view symbol : symbols_)
        answers.push_back({device, ranker.rank(symbol)});
    }
    for (Answer& answer : answers)
      std::erase_if(answer.ranked, [](auto& each) { return each.judgement.fit == Fit::no; });
    return answers;
  }

 private:
  std::vector<Device> devices_;
  std::set<std::string_view> symbols_;
};

// Where the best image only may fit, the loader needs the others too. And a GPU newer than
// our table may turn out to have the shared memory for a better variant.
void keep_choices(const std::vector<Candidate>& ranked, ImageSet& kept) {
  for (const Candidate& candidate : ranked)
    if (&candidate == ranked.data() || ranked[0].judgement.fit == Fit::unknown ||
        candidate.judgement.reason == Reason::needs_shared_memory)
      kept.insert(candidate.image);
}

// An image also matters by what it lacks: a variant's best image hides the kernels that only
// its other images have. Returns one such image that is not kept yet, if a choice shows it.
const Image* lost_image(const Module& module, const Questions& questions,
                        const std::vector<Answer>& before, const ImageSet& kept) {
  const Module pruned = with_only(module, kept);
  const std::vector<const Image*> copies = images_of(pruned);
  std::vector<const Image*> originals = images_of(module);
  std::erase_if(originals, [&](const Image* image) { return !kept.contains(image); });

  const std::vector<Answer> after = questions.ask(pruned);
  for (size_t i = 0; i < after.size(); ++i) {
    const std::vector<Candidate>& ranked = after[i].ranked;
    if (ranked.empty()) continue;
    const Image* chosen = originals[std::ranges::find(copies, ranked[0].image) - copies.begin()];
    if (!before[i].ranked.empty() && chosen == before[i].ranked[0].image) continue;
    const std::vector<Candidate> all = rank_images(module, after[i].device);
    const Variant* variant = std::ranges::find(all, chosen, &Candidate::image)->variant;
    for (const Candidate& candidate : all)
      if (candidate.variant == variant && !kept.contains(candidate.image)) return candidate.image;
    for (const Candidate& candidate : all)
      if (!kept.contains(candidate.image)) return candidate.image;
  }
  return nullptr;
}

// A prebuilt image has its types from a source beside it, whose images may be dropped.
void share_parameter_types(Module& module) {
  std::map<std::pair<std::string_view, size_t>, std::vector<std::string*>> copies;
  for (Variant& variant : module.variants)
    for (Image& image : variant.images)
      for (Kernel& kernel : image.kernels)
        for (size_t i = 0; i < kernel.parameters.size(); ++i)
          copies[{kernel.symbol, i}].push_back(&kernel.parameters[i].type);
  for (const auto& [parameter, types] : copies) {
    std::set<std::string> known;
    for (const std::string* type : types)
      if (!type->empty()) known.insert(*type);
    if (known.size() != 1) continue;
    for (std::string* type : types) *type = *known.begin();
  }
}

}  // namespace

ImageSet needed_images(const Module& module, const std::vector<fleet::Pool>& pools, ImageSet kept) {
  const Questions questions(module, pools);
  const std::vector<Answer> answers = questions.ask(module);
  for (const Answer& answer : answers) keep_choices(answer.ranked, kept);
  while (const Image* image = lost_image(module, questions, answers, kept)) kept.insert(image);
  return kept;
}

ImageSet kept_images(const Module& module, const fleet::Fleet& fleet, bool keep_ptx) {
  ImageSet asked_for;
  for (const Image* image : images_of(module)) {
    const Target& target = image->traits.target;
    const bool is_listed = std::ranges::count(fleet.targets, target) != 0;
    if (is_listed || (keep_ptx && target.kind == ImageKind::ptx)) asked_for.insert(image);
  }
  return needed_images(module, fleet.pools, std::move(asked_for));
}

Manifest pruned_for(const Manifest& whole, const fleet::Fleet& fleet, bool keep_ptx) {
  Manifest manifest = whole;
  manifest.pools = transformed(fleet.pools, &fleet::Pool::for_manifest);
  for (Module& module : manifest.modules) {
    share_parameter_types(module);
    module = with_only(module, kept_images(module, fleet, keep_ptx));
  }
  return manifest;
}

Module with_only(const Module& module, const ImageSet& kept) {
  Module pruned = module;
  for (size_t i = 0; i < module.variants.size(); ++i) {
    pruned.variants[i].images.clear();
    for (const Image& image : module.variants[i].images)
      if (kept.contains(&image)) pruned.variants[i].images.push_back(image);
  }
  std::erase_if(pruned.variants, [](const Variant& variant) { return variant.images.empty(); });
  return pruned;
}

}  // namespace cubinet::bundle
