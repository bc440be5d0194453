#include <nlohmann/json.hpp>
#include <set>

#include "bundle/ship/generated_files.h"
#include "util/append.h"
#include "util/json.h"

namespace cubinet::bundle {
namespace {

Json describe_module(const Module& module) {
  std::set<std::string> kernels;
  Json images = Json::array();
  for (const Variant& variant : module.variants) {
    for (const Image& image : variant.images) {
      for (const Kernel& kernel : image.kernels) kernels.insert(kernel.name);
      const Version made_with = image.traits.toolkit;
      const bool names_no_compiler = variant.toolkit.empty() && made_with.known();
      Json& entry = images.emplace_back(
          Json{{"target", to_string(image.traits.target)},
               {"source", variant.source},
               {"toolkit", names_no_compiler ? to_string(made_with) : variant.toolkit}});
      if (const auto branch = first_branch_with(least_cuda(image.traits)))
        entry["least_driver"] = *branch;
    }
  }
  return {{"name", module.name},
          {"optional", module.optional},
          {"kernels", kernels},
          {"images", images}};
}

Json describe_bundle(const PackedBundle& bundle) {
  const Manifest& manifest = bundle.file->manifest();
  Json pools = Json::array();
  for (const PlannedPool& pool : manifest.pools)
    pools.push_back({{"name", pool.name},
                     {"gpu", to_string(Target{ImageKind::cubin, pool.sm})},
                     {"driver", pool.driver}});
  return {{"name", manifest.name},
          {"file", bundle.path()},
          {"storage", to_string(manifest.storage)},
          {"pools", pools},
          {"modules", transformed(manifest.modules, describe_module)}};
}

}  // namespace

std::string package_manifest(const PackageDescription& package,
                             const std::vector<std::string>& paths) {
  Json bundles = Json::array();
  for (const auto& [name, alternatives] : package.bundles)
    for (const PackedBundle& bundle : alternatives) bundles.push_back(describe_bundle(bundle));
  return to_text({{"schema", 1},
                  {"name", package.name},
                  {"version", package.version},
                  {"files", paths},
                  {"bundles", bundles}});
}

}  // namespace cubinet::bundle
