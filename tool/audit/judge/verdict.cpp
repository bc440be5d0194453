#include "audit/judge/verdict.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "audit/judge/declarations.h"
#include "audit/judge/per_pool.h"
#include "core/gpu.h"
#include "core/selection.h"
#include "util/append.h"

namespace cubinet::audit {
namespace {

// What a later link makes of an image, or a newer driver of a new kind, is out of sight.
Judgement judge_image(const FoundImage& image, const FoundModule& module, const Device& device) {
  if (!image.known_kind) return {Fit::unknown, Reason::compression_unknown};
  const Target& target = image.traits.target;
  if (module.link_input || (target.kind == ImageKind::lto && meets(device.sm, target)))
    return worse({Fit::unknown, Reason::not_loadable}, judge_driver_has_gpu(device));
  return judge(image.traits, device);
}

// Among images that do not fit, the nearest is one that only the driver keeps out.
bool is_better(const Choice& a, const Choice& b, const Device& device) {
  if (a.judgement.fit != b.judgement.fit) return a.judgement.fit < b.judgement.fit;
  const ImageTraits& first = a.image->traits;
  const ImageTraits& second = b.image->traits;
  if (a.judgement.fit == Fit::no) {
    const auto distance = [&](const ImageTraits& traits) {
      return std::pair(judge_target(traits.target, device).fit, least_cuda(traits, device.sm));
    };
    if (distance(first) != distance(second)) return distance(first) < distance(second);
  }
  return is_preferred(first.target, second.target);
}

Choice choose_in_fatbin(const FoundModule& module, const Device& device) {
  Choice best{.module = &module, .judgement = {Fit::no, Reason::not_loadable}};
  for (const FoundImage& image : module.images) {
    const Judgement judgement = judge_image(image, module, device);
    const Choice choice{&module, &image, judgement,
                        verdict_of(image.traits.target.kind, judgement.fit)};
    if (!best.image || is_better(choice, best, device)) best = choice;
  }
  best.kernels.resize(module.kernels.size());
  std::iota(best.kernels.begin(), best.kernels.end(), 0);
  return best;
}

class BundleChooser {
 public:
  BundleChooser(const FoundModule& module, const Device& device)
      : module_(module), manifest_(*module.manifest), device_(device) {
    auto found = module.images.begin();
    for (const Image* image : images_of(manifest_)) found_[image] = &*found++;
  }

  std::vector<Choice> choose() const {
    const Choice whole = best_of(rank_images(manifest_, device_));
    if (module_.kernels.empty()) return {whole};
    std::map<std::pair<const FoundImage*, Verdict>, Choice> by_image;
    for (uint32_t kernel = 0; kernel < module_.kernels.size(); ++kernel) {
      Choice own = best_of(rank_images(manifest_, module_.kernels[kernel].symbol, device_));
      const bool is_for_other_gpus =
          own.verdict == Verdict::fails && own.launch_obstacle.empty() && !is_drivers_fault(own);
      // If the module loads all the same, the kernel is absent from its image: a stub, not a
      // failure.
      if (is_for_other_gpus && may_run(whole.verdict) &&
          whole.image->body_of(kernel) == Body::absent)
        own = whole;
      by_image.try_emplace({own.image, own.verdict}, own).first->second.kernels.push_back(kernel);
    }
    return transformed(by_image, [](const auto& entry) { return entry.second; });
  }

 private:
  Choice best_of(const std::vector<Candidate>& ranked) const {
    Choice best{.module = &module_, .judgement = {Fit::no, Reason::not_loadable}};
    for (const Candidate& candidate : ranked) {
      const FoundImage& image = *found_.at(candidate.image);
      // The loader believes the manifest; the driver sees the image.
      const Judgement judgement = worse(candidate.judgement, judge_image(image, module_, device_));
      Choice choice{&module_, &image, judgement,
                    verdict_of(image.traits.target.kind, judgement.fit)};
      if (judgement.reason == Reason::needs_shared_memory ||
          judgement.reason == Reason::needs_clusters)
        choice.launch_obstacle = explain(candidate, device_);
      if (judgement.fit != Fit::no) return choice;
      if (!best.image || is_better(choice, best, device_)) best = choice;
    }
    return best;
  }

  const FoundModule& module_;
  const Module& manifest_;
  const Device& device_;
  std::unordered_map<const Image*, const FoundImage*> found_;
};

bool is_usable(const Choice& choice) { return choice.verdict <= Verdict::jit; }

std::vector<Choice> choose_in_file(const FoundFile& file, const Device& device) {
  // With no device link beside it, relocatable code is all that the file has.
  const bool was_linked = !std::ranges::all_of(file.modules, &FoundModule::link_input);
  std::vector<Choice> choices;
  for (const FoundModule& module : file.modules) {
    if (module.lacks_kernels() || (module.link_input && was_linked)) continue;
    if (module.declared && is_declared_gap(*module.declared, device.sm)) continue;
    if (!module.manifest)
      choices.push_back(choose_in_fatbin(module, device));
    else if (!is_declared_gap(*module.manifest, device.sm))
      std::ranges::move(BundleChooser(module, device).choose(), std::back_inserter(choices));
  }
  if (const FoundModule* link = find_emptied_link(file, device))
    choices.push_back(choose_in_fatbin(*link, device));
  StubFinder finder(device.sm);
  for (const Choice& choice : choices)
    if (is_usable(choice)) finder.add_chosen(*choice.module, *choice.image);
  for (Choice& choice : choices)
    if (is_usable(choice) && choice.image->opened)
      choice.stubs = finder.find(*choice.module, *choice.image, choice.kernels);
  apply_declarations(file, device.sm, choices);
  return choices;
}

// Blackwell is one generation with three major versions, and Ada shares Ampere's.
bool are_one_generation(int a, int b) {
  const Generation* first = find_generation(a);
  const Generation* second = find_generation(b);
  return a / 10 == b / 10 || (first != nullptr && second != nullptr && first->name == second->name);
}

// Host code can only steer a GPU away from a module if it has somewhere else to send it.
void mark_guarded(const FoundFile& file, std::vector<Choice>& choices, bool any_file_serves) {
  const bool file_serves = std::ranges::any_of(choices, is_usable);
  const bool loaded_by_hand = file.kind == FileKind::cubin || file.kind == FileKind::fatbin ||
                              file.kind == FileKind::ptx || file.kind == FileKind::tile_ir ||
                              file.kind == FileKind::other;
  for (Choice& choice : choices) {
    const std::vector<FoundImage>& images = choice.module->images;
    if (choice.verdict != Verdict::fails || is_drivers_fault(choice) || images.empty() ||
        choice.module->manifest || is_planned(*choice.module, file))
      continue;
    const bool one_generation = std::ranges::all_of(images, [&](const FoundImage& image) {
      return are_one_generation(image.traits.target.sm, images[0].traits.target.sm);
    });
    const bool all_specific = std::ranges::all_of(
        images, [](const FoundImage& image) { return image.traits.target.suffix != Suffix::none; });
    const bool has_alternative = file_serves || (loaded_by_hand && any_file_serves);
    choice.guarded = (one_generation && has_alternative) || (all_specific && any_file_serves);
  }
}

void add_file(VerdictSum& sum, const FoundFile& file, const std::vector<Choice>& choices,
              Guards guards) {
  const auto counts = [&](const auto& gap) { return guards == Guards::doubted || !gap.guarded; };
  if (!file.flaws.empty()) sum.add_unreadable();
  for (const Choice& choice : choices)
    if (counts(choice))
      sum.add(std::ranges::any_of(choice.stubs, counts) ? Verdict::stub : choice.verdict);
}

}  // namespace

bool is_drivers_fault(const Choice& choice) {
  const auto [fit, reason] = choice.judgement;
  return fit == Fit::no && (newer_driver_helps(reason) || reason == Reason::driver_dropped_gpu);
}

std::vector<std::string> explain(const Choice& choice, const Device& device) {
  if (!choice.image) return {"no image is left in the module, as after nvprune"};
  if (!choice.launch_obstacle.empty()) return {choice.launch_obstacle};
  if (choice.module->link_input)
    return {"the code is relocatable, and no device link was made of it"};
  if (!choice.image->known_kind) return {"an image is of a kind that this release does not know"};
  if (choice.verdict == Verdict::unknown || is_drivers_fault(choice))
    return {explain(choice.judgement.reason, choice.image->traits, device)};

  // The cubins on either side of the GPU, and every PTX, say all that the rest would.
  const FoundImage* below = nullptr;
  const FoundImage* above = nullptr;
  std::vector<const FoundImage*> telling;
  for (const FoundImage& image : choice.module->images) {
    const int sm = image.traits.target.sm;
    if (!image.is(ImageKind::cubin))
      telling.push_back(&image);
    else if (sm <= device.sm && (!below || sm > below->traits.target.sm))
      below = &image;
    else if (sm > device.sm && (!above || sm < above->traits.target.sm))
      above = &image;
  }
  if (below || above) telling.insert(telling.begin(), below ? below : above);
  return transformed(telling, [&](const FoundImage* image) {
    return explain(judge(image->traits, device).reason, image->traits, device);
  });
}

Device with_newest_driver(Device device) {
  const Generation* generation = find_generation(device.sm);
  if (!device.driver.stated() && generation && generation->last_branch != 0)
    device.driver = Driver::from_branch(generation->last_branch);
  return device;
}

bool DeviceVerdict::has_nothing_to_launch() const {
  return verdict == Verdict::native &&
         std::ranges::all_of(files, [](const FileVerdict& file) { return file.choices.empty(); });
}

DeviceVerdict judge_inventory(const Inventory& inventory, const Device& device, Guards guards) {
  DeviceVerdict result{.device = device};
  bool any_file_serves = false;
  const std::set<const FoundFile*> passed_over = files_passed_over(inventory, device);
  for (const FoundFile& file : inventory.files) {
    result.files.push_back({.passed_over = passed_over.contains(&file)});
    if (!result.files.back().passed_over)
      result.files.back().choices = choose_in_file(file, device);
    any_file_serves |= std::ranges::any_of(result.files.back().choices, is_usable);
  }

  VerdictSum overall;
  for (size_t i = 0; i < inventory.files.size(); ++i) {
    const FoundFile& file = inventory.files[i];
    std::vector<Choice>& choices = result.files[i].choices;
    mark_guarded(file, choices, any_file_serves);
    VerdictSum own;
    add_file(own, file, choices, guards);
    add_file(overall, file, choices, guards);
    result.files[i].verdict = own.total();
    for (const Choice& choice : choices)
      if (is_usable(choice))
        result.least_cuda =
            std::max(result.least_cuda, least_cuda(choice.image->traits, device.sm));
  }
  result.verdict = overall.total();
  return result;
}

void ModuleCounts::add(const FileVerdict& file) {
  for (const Choice& choice : file.choices) {
    if (choice.verdict == Verdict::native) {
      ++native;
    } else if (choice.verdict == Verdict::jit) {
      ++jit;
      jit_bytes += choice.image->expanded_size;
      jit_has_tile_ir |= choice.image->is(ImageKind::tile);
    } else if (choice.verdict == Verdict::unknown) {
      ++unknown;
    } else {
      ++(choice.guarded ? other_generation : missing);
    }
    for (const Stub& stub : choice.stubs) ++(stub.guarded ? guarded_stub_kernels : stub_kernels);
  }
}

ModuleCounts count_modules(const DeviceVerdict& judged) {
  ModuleCounts counts;
  for (const FileVerdict& file : judged.files) counts.add(file);
  return counts;
}

}  // namespace cubinet::audit
