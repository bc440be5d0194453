#include "core/alternatives.h"

#include <algorithm>
#include <array>

#include "core/verdict.h"

namespace cubinet {
namespace {

// It has no image if none fits.
Candidate first_choice(const Module& module, const Device& device) {
  const std::vector<Candidate> ranked = rank_images(module, device);
  return may_run(verdict_of(ranked)) ? ranked[0] : Candidate{};
}

// Of equals, a merged bundle has the newer toolkit's first.
bool is_chosen_over(const Candidate& a, const Candidate& b) {
  return is_better(a, b) || (!is_better(b, a) && a.image->traits.toolkit > b.image->traits.toolkit);
}

// One number for each part of the rules; more is better.
using Score = std::array<int, 4>;
enum Rule { without_gaps, modules_served, images_preferred, made_for_gpu };

int pool_score(const Manifest& manifest, const Device& device) {
  int score = 0;
  for (const PlannedPool& pool : manifest.pools) {
    const Driver driver = pool.device().driver;
    if (pool.sm == device.sm && (!device.driver.stated() || driver.cuda <= device.driver.cuda))
      score = std::max(score, 1 + driver.branch);
  }
  return score;
}

void add_score(Score& score, const Manifest& own, const Manifest& rival, const Device& device) {
  int served = 0;
  bool has_gap = false;
  for (const Module& module : own.modules) {
    const std::optional<Verdict> verdict = verdict_of(module, device);
    has_gap |= verdict == Verdict::fails;
    if (!may_run(verdict)) continue;
    ++served;
    for (const Module& other : rival.modules) {
      if (other.name != module.name) continue;
      const Candidate theirs = first_choice(other, device);
      if (theirs.image != nullptr && is_chosen_over(first_choice(module, device), theirs))
        ++score[images_preferred];
    }
  }
  score[without_gaps] += served != 0 && !has_gap ? 1 : 0;
  score[modules_served] += served;
  score[made_for_gpu] += pool_score(own, device);
}

}  // namespace

bool is_file_name_of(std::string_view file_name, std::string_view bundle_name) {
  if (!file_name.starts_with(bundle_name)) return false;
  file_name.remove_prefix(bundle_name.size());
  return file_name.starts_with('.') && file_name.ends_with(".cubinet");
}

bool serves_better(const Manifest& a, const Manifest& b, std::span<const Device> devices) {
  Score of_a{};
  Score of_b{};
  for (const Device& device : devices) {
    add_score(of_a, a, b, device);
    add_score(of_b, b, a, device);
  }
  return of_a > of_b;
}

}  // namespace cubinet
