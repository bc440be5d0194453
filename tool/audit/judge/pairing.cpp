#include "audit/judge/pairing.h"

#include <algorithm>
#include <map>

#include "audit/judge/per_pool.h"
#include "audit/judge/stable_names.h"

namespace cubinet::audit {
namespace {

Digest identity_of(const FoundKernel& kernel) { return digest_of(stable_symbol(kernel.symbol)); }

bool is_one_named_file(const Inventory& inventory) {
  return inventory.files.size() == 1 && inventory.files[0].named;
}

bool may_have_kernels(const FoundFile* file) { return file != nullptr && file->may_have_kernels(); }

}  // namespace

Pairing::Pairing(const Inventory& before, const Inventory& after) : before_(before), after_(after) {
  const StableNames old_names = stable_names(before);
  const StableNames new_names = stable_names(after);
  for (const StableNames* side : {&old_names, &new_names}) {
    for (const auto& [file, names] : *side) {
      Entry& entry = files_[file];
      entry.name = names[0];
      for (const FoundModule& module : file->modules)
        for (const FoundKernel& kernel : module.kernels) entry.kernels.insert(identity_of(kernel));
    }
  }
  if (is_one_named_file(before) && is_one_named_file(after)) pair(before.files[0], after.files[0]);

  std::map<std::string_view, const FoundFile*> new_files;
  for (const FoundFile& file : after.files)
    for (const std::string& each : new_names.at(&file)) new_files.emplace(each, &file);
  for (const FoundFile& file : before.files)
    for (const std::string& each : old_names.at(&file))
      if (const auto found = new_files.find(each); found != new_files.end())
        pair(file, *found->second);
}

void Pairing::pair(const FoundFile& old_file, const FoundFile& new_file) {
  Entry& was = files_.at(&old_file);
  Entry& is = files_.at(&new_file);
  if (was.counterpart || is.counterpart) return;
  if (is_per_pool_file(old_file) != is_per_pool_file(new_file)) return;
  was.counterpart = &new_file;
  is.counterpart = &old_file;
  if (was.name.size() > is.name.size())
    is.name = was.name;
  else
    was.name = is.name;
}

bool Pairing::stays(const Entry& entry, const Digest& kernel) const {
  return entry.counterpart != nullptr && files_.at(entry.counterpart).kernels.contains(kernel);
}

Digest Pairing::key(const FoundFile& file, const FoundKernel& kernel) const {
  const Entry& entry = files_.at(&file);
  // A GPU can go from one per-pool file to another.
  const bool is_compared_within = !is_per_pool_file(file) && stays(entry, identity_of(kernel));
  return Hasher()
      .add(is_compared_within ? entry.name : "")
      .add(stable_symbol(kernel.symbol))
      .finish();
}

std::vector<const FoundFile*> Pairing::vanished() const {
  std::multiset<Digest> arrivals;  // kernels in a file that did not have them
  for (const FoundFile& file : after_.files)
    for (const Digest& kernel : files_.at(&file).kernels)
      if (!stays(files_.at(&file), kernel)) arrivals.insert(kernel);

  std::map<Digest, size_t> holders;
  std::vector<const FoundFile*> gone;
  for (const FoundFile& file : before_.files) {
    const Entry& entry = files_.at(&file);
    for (const Digest& kernel : entry.kernels) ++holders[kernel];
    if (!entry.kernels.empty() && !may_have_kernels(entry.counterpart)) gone.push_back(&file);
  }

  // Libraries share kernels such as Thrust's, so a file's own are the better evidence.
  const auto is_own = [&](const Digest& kernel) { return holders.at(kernel) == 1; };
  const auto has_own = [&](const FoundFile* file) {
    return std::ranges::any_of(files_.at(file).kernels, is_own);
  };
  std::ranges::stable_partition(gone, has_own);
  std::vector<const FoundFile*> lost;
  for (const FoundFile* file : gone) {
    const std::set<Digest>& kernels = files_.at(file).kernels;
    const bool by_own = has_own(file);
    ptrdiff_t moved_less_missing = 0;
    for (const Digest& kernel : kernels)
      if (!by_own || is_own(kernel)) moved_less_missing += arrivals.contains(kernel) ? 1 : -1;
    if (moved_less_missing < 0) {
      lost.push_back(file);
      continue;
    }
    // One new file does not stand for two old ones with the same kernels.
    for (const Digest& kernel : kernels) arrivals.extract(kernel);
  }
  return lost;
}

}  // namespace cubinet::audit
