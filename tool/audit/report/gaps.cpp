#include "audit/report/gaps.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "audit/codes.h"
#include "audit/judge/groups.h"
#include "audit/judge/wording.h"
#include "formats/demangle.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

using Pools = std::vector<size_t>;

std::string pools_in_brief(const Pools& pools, const CheckResult& result) {
  if (pools.size() == result.pools.size() && pools.size() > 1) return "any pool";
  return list_in_words(transformed(pools, [&](size_t i) { return result.pools[i].pool.name; }), 4);
}

bool is_for_old_gpus(int newest_target, int sm) { return newest_target < std::min(sm, 80); }

// The guarded kernels, but for those that only older GPUs than this one run.
std::vector<const FoundKernel*> missed_kernels(const Choice& choice, int sm) {
  const FoundModule& module = *choice.module;
  std::vector<const FoundKernel*> missed;
  for (const Stub& stub : choice.stubs)
    if (stub.guarded && stub.with_body && !is_for_old_gpus(stub.with_body->source_sm, sm))
      missed.push_back(&module.kernels[stub.kernel]);
  const auto is_recent = [&](const FoundImage& image) {
    return !is_for_old_gpus(image.traits.target.sm, sm);
  };
  if (choice.guarded && (is_drivers_fault(choice) || std::ranges::any_of(module.images, is_recent)))
    for (const uint32_t kernel : choice.kernels) missed.push_back(&module.kernels[kernel]);
  return missed;
}

struct Family {
  const FoundKernel* example = nullptr;
  size_t kernels = 0;
  Pools pools;
  Version cuda;  // of a driver that would run it, if the driver is the cause
};

using Missed = std::vector<std::pair<const FoundKernel*, Version>>;  // as in `Family`

Missed missed_with_no_working_sibling(const FileGroup& group, const CheckResult& result,
                                      size_t pool) {
  std::unordered_set<std::string_view> working;
  Missed missed;
  for (const FoundFile* file : group.files) {
    const FileVerdict& judged = result.judged(*file, pool);
    // The kernels of a CUDA library are its own affair, and their names tell a user nothing.
    if (!judged.counts() || judged.verdict == Verdict::fails || file->host.provides) continue;
    for (const Choice& choice : judged.choices) {
      const int sm = judged.device.sm;
      for (const FoundKernel* kernel : missed_kernels(choice, sm))
        missed.emplace_back(
            kernel, is_drivers_fault(choice) ? least_cuda(choice.image->traits, sm) : Version());
      if (!is_usable(choice)) continue;
      for (const KernelCopy& copy : choice.image->kernels)
        if (copy.body >= Body::unclear) working.insert(choice.module->kernels[copy.kernel].family);
    }
  }
  std::erase_if(missed, [&](const auto& each) { return working.contains(each.first->family); });
  return missed;
}

std::map<std::string_view, Family> absent_families(const FileGroup& group,
                                                   const CheckResult& result) {
  std::map<std::string_view, Family> families;
  for (size_t pool = 0; pool < result.pools.size(); ++pool) {
    for (const auto& [kernel, cuda] : missed_with_no_working_sibling(group, result, pool)) {
      Family& family = families.try_emplace(kernel->family, Family{kernel}).first->second;
      ++family.kernels;
      family.cuda = std::max(family.cuda, cuda);
      if (family.pools.empty() || family.pools.back() != pool) family.pools.push_back(pool);
    }
  }
  return families;
}

std::string short_name(const FoundKernel& kernel) {
  constexpr size_t longest = 32;
  std::string name = formats::brief_name(kernel.symbol);
  name.resize(std::min(name.find('<'), name.size()));
  while (name.size() > longest && contains(name, "::")) name.erase(0, name.find("::") + 2);
  return name.size() > longest ? name.substr(0, longest - 3) + "..." : name;
}

// "torch 2.8.0 lacks `flash_fwd_kernel` on t4, `a` on b200, and 3 more kinds of kernel"
std::string describe_families(const FileGroup& group, const CheckResult& result) {
  constexpr size_t room = 92;
  std::vector<Family> families =
      transformed(absent_families(group, result), [](const auto& each) { return each.second; });
  if (families.empty()) return {};
  std::ranges::stable_sort(families, std::greater(),
                           [](const Family& each) { return each.kernels / each.pools.size(); });
  std::string line = group.name + " lacks ";
  std::set<Pools> told;
  for (const Family& family : families) {
    const std::string item =
        fmt::format("{}`{}` on {}{}", told.empty() ? "" : "; ", short_name(*family.example),
                    pools_in_brief(family.pools, result),
                    family.cuda.known() ? " before driver " + driver_name(family.cuda) : "");
    if ((told.empty() || line.size() + item.size() <= room) && told.insert(family.pools).second)
      line += item;
  }
  const size_t rest = families.size() - told.size();
  return rest == 0 ? line : fmt::format("{}; and {} more", line, rest);
}

// One line for each reason.
void describe_excuses(const FileGroup& group, const CheckResult& result,
                      std::vector<std::string>& optional, std::vector<std::string>& idle) {
  std::map<std::string, std::pair<std::vector<const FoundFile*>, std::set<size_t>>> by_excuse;
  for (const FoundFile* file : group.files) {
    for (size_t pool = 0; pool < result.pools.size(); ++pool) {
      const FileVerdict& judged = result.judged(*file, pool);
      if (judged.excuse.empty() || judged.verdict <= Verdict::jit) continue;
      auto& [files, pools] = by_excuse[judged.excuse];
      if (files.empty() || files.back() != file) files.push_back(file);
      // Where the pool fails anyway, this is of no interest.
      if (result.pools[pool].passes) pools.insert(pool);
    }
  }
  for (const auto& [excuse, affected] : by_excuse) {
    const auto& [files, pools] = affected;
    if (pools.empty()) continue;
    (contains(excuse, "optional") ? optional : idle)
        .push_back(
            fmt::format("{}: `{}`{} on {}; {}", group.name, files[0]->base_name(),
                        files.size() == 1 ? "" : fmt::format(" and {} more", files.size() - 1),
                        pools_in_brief({pools.begin(), pools.end()}, result), excuse));
  }
}

}  // namespace

bool is_gap(const Finding& finding, const CheckResult& result) {
  if (!finding.file || !finding.file->is_third_party() || finding.fails_check) return false;
  return finding.code == code::excused_file ||
         (is_guarded(finding.code) &&
          result.judged(*finding.file, finding.pools[0]).view == View::consumer);
}

std::vector<std::string> describe_gaps(const CheckResult& result) {
  std::set<const Package*> with_guards;
  for (const Finding& finding : result.findings)
    if (is_gap(finding, result) && is_guarded(finding.code))
      with_guards.insert(finding.file->package.get());

  std::vector<std::string> optional;
  std::vector<std::string> features;
  std::vector<std::string> idle;
  std::vector<std::string> only_variants;
  std::vector<std::string> optional_jit;
  for (const FileGroup& group : group_by_package(*result.inventory)) {
    if (!group.files[0]->is_third_party()) continue;
    describe_excuses(group, result, optional, idle);
    if (std::ranges::any_of(result.pools, [&](const PoolResult& pool) {
          const GroupVerdict judged = judge_group(group, *result.inventory, pool.judged);
          return !judged.has_kernels && judged.left_out == Verdict::jit;
        }))
      optional_jit.push_back(group.package->name);
    if (!with_guards.contains(group.package)) continue;
    if (std::string line = describe_families(group, result); !line.empty())
      features.push_back(std::move(line));
    else
      only_variants.push_back(group.package->name);
  }
  append(optional, features);
  append(optional, idle);
  if (!only_variants.empty())
    optional.push_back("only kernels for particular GPUs: " + list_in_words(only_variants, 3));
  if (!optional_jit.empty())
    optional.push_back("machine code for optional packages, marked (jit): " +
                       list_in_words(optional_jit, 2));
  return optional;
}

}  // namespace cubinet::audit
