#include "audit/judge/groups.h"

#include <algorithm>
#include <map>

#include "audit/read/input_diagnostics.h"

namespace cubinet::audit {
namespace {

auto order_of(const FileGroup& group) {
  uint64_t size = 0;
  uint64_t in_libraries = 0;
  for (const FoundFile* file : group.files) {
    size += file->size;
    if (file->host.provides && !file->host.provides->vendored) in_libraries += file->size;
  }
  return std::tuple(group.files[0]->is_third_party(), in_libraries * 2 > size, ~size);
}

bool has_guarded_gap(const Choice& choice) {
  return choice.guarded || std::ranges::any_of(choice.stubs, &Stub::guarded);
}

}  // namespace

std::vector<FileGroup> group_by_package(const Inventory& inventory) {
  const std::vector<std::string> names = short_names(inventory);
  std::vector<FileGroup> groups;
  std::map<const Package*, size_t> index_of;
  for (size_t i = 0; i < inventory.files.size(); ++i) {
    const FoundFile& file = inventory.files[i];
    const Package* package = file.package.get();
    if (package == nullptr || index_of.try_emplace(package, groups.size()).second)
      groups.push_back({package ? package->label() : names[i], package});
    groups[package ? index_of.at(package) : groups.size() - 1].files.push_back(&file);
  }
  std::ranges::stable_sort(groups, {}, order_of);
  return groups;
}

GroupVerdict judge_group(const FileGroup& group, const Inventory& inventory,
                         const DeviceVerdict& judged) {
  GroupVerdict result;
  for (const FoundFile* file : group.files) {
    const FileVerdict& own = judged.files[file - inventory.files.data()];
    if (!own.counts()) {
      result.left_out = std::max(result.left_out, std::optional(own.verdict));
      result.has_gaps |= own.verdict > Verdict::jit;
      continue;
    }
    result.verdict = std::max(result.verdict, own.verdict);
    result.least_cuda = std::max(result.least_cuda, own.least_cuda);
    result.has_kernels |= !own.choices.empty();
    result.has_gaps |=
        own.view == View::consumer && std::ranges::any_of(own.choices, has_guarded_gap);
  }
  if (result.verdict == Verdict::fails) result.has_gaps = false;
  return result;
}

}  // namespace cubinet::audit
