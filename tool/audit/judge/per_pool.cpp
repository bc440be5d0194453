#include "audit/judge/per_pool.h"

#include <map>

#include "core/alternatives.h"
#include "util/outputs.h"

namespace cubinet::audit {

bool is_per_pool_file(const FoundFile& file) {
  if (!file.one_pool_manifest) return false;
  const Manifest& manifest = *file.one_pool_manifest;
  // A number follows the pool's name where two would share a file.
  std::string start = manifest.name + '.' + FileNamer().name(manifest.pools[0].name, "");
  start.pop_back();
  const std::string name = file.base_name();
  const bool is_numbered =
      name.starts_with(start + '-') && name.ends_with(".cubinet") &&
      name.find_first_not_of("0123456789", start.size() + 1) == name.rfind('.');
  return name == start + ".cubinet" || is_numbered;
}

std::set<const FoundFile*> files_passed_over(const Inventory& inventory, const Device& device) {
  std::map<std::string, const FoundFile*> by_path;  // in the order of the search
  for (const FoundFile& file : inventory.files)
    if (is_per_pool_file(file)) by_path.emplace(file.path(), &file);

  std::map<std::string, const FoundFile*> best_of_bundle;
  std::set<const FoundFile*> passed_over;
  for (const auto& [path, file] : by_path) {
    const Manifest& manifest = *file->one_pool_manifest;
    const std::string folder = path.substr(0, path.size() - file->base_name().size());
    const FoundFile*& best = best_of_bundle.emplace(folder + manifest.name, file).first->second;
    if (best == file) continue;
    const bool is_better = serves_better(manifest, *best->one_pool_manifest, {&device, 1});
    passed_over.insert(is_better ? std::exchange(best, file) : file);
  }
  return passed_over;
}

}  // namespace cubinet::audit
