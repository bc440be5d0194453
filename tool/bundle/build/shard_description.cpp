#include "bundle/build/shard_description.h"

#include <fmt/format.h>

#include "util/append.h"
#include "util/hash.h"
#include "util/portable_paths.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

std::string to_string(const LaunchNeeds& needs) {
  return fmt::format("block {}, cluster {}, tile {}, {} bytes", fmt::join(needs.block, "x"),
                     fmt::join(needs.cluster, "x"), fmt::join(needs.tile, "x"),
                     needs.shared_memory);
}

std::string describe_fleet(const std::vector<PlannedPool>& pools) {
  const auto describe = [](const PlannedPool& pool) {
    return fmt::format("{} (sm_{}{}{})", pool.name, pool.sm, pool.driver.empty() ? "" : "@",
                       pool.driver);
  };
  return join(transformed(pools, describe), ", ");
}

void add_variant(ShardRecord& record, const std::string& module, const Variant& variant,
                 const fleet::VariantPlan& plan) {
  ShardRecord::VariantPart& part = record.variants.emplace_back();
  for (const Target& target : plan.targets) part.targets.push_back(cubinet::to_string(target));
  std::string launch = to_string(plan.config.launch);
  for (const auto& [kernel, needs] : plan.config.kernels) {
    part.named_kernels.push_back(kernel);
    launch += fmt::format("; {}: {}", kernel, to_string(needs));
  }
  for (const auto& [kernel, declared] : plan.config.parameters)
    launch += fmt::format("; {}({})", kernel, join(transformed(declared, &Parameter::type), ", "));

  const auto set = [&](std::string_view what, const std::string& value) {
    // A module can have one source twice, with other flags.
    std::string& all =
        record.settings[fmt::format("{} of `{}` in module `{}`", what, variant.source, module)];
    all += (all.empty() ? "" : " | ") + value;
  };
  set("the text or the headers", variant.source_digest);
  set("the flags", shell_quote(variant.flags));
  set("the targets", join(part.targets, " "));
  set("the requirement", variant.requirement ? cubinet::to_string(*variant.requirement) : "none");
  set("the lowering of PTX", plan.lower_ptx ? "on" : "off");
  set("the launch needs", launch);
}

}  // namespace

ShardRecord describe_build(const Manifest& manifest, const fleet::BundlePlan& plan,
                           const BuildSettings& settings) {
  ShardRecord record{.scanned = settings.scan};
  std::vector<std::string> modules;
  for (size_t i = 0; i < plan.modules.size(); ++i) {
    const Module& module = manifest.modules[i];
    modules.push_back(module.name + (module.optional ? " (optional)" : ""));
    for (size_t j = 0; j < module.variants.size(); ++j) {
      add_variant(record, module.name, module.variants[j], plan.modules[i].variants[j]);
      modules.back() += ' ' + module.variants[j].source;
    }
  }
  record.settings.insert({{"the release of cubinet", CUBINET_VERSION},
                          {"the bundle's name", manifest.name},
                          {"the modules", join(modules, ", ")},
                          {"the fleet", describe_fleet(plan.recorded_pools())},
                          {"the toolkit", settings.toolkit.full_version},
                          {"the compression", std::string(cubinet::to_string(plan.compression))},
                          {"the storage", std::string(cubinet::to_string(manifest.storage))},
                          {"the mode", std::string(compile::to_string(settings.mode))},
                          {"the use of `--scan`", settings.scan ? "on" : "off"}});
  return record;
}

void add_file(ShardRecord& record, const fs::path& file, const fs::path& root) {
  const bool is_inside = file.native().starts_with((root / "").native());
  if (const auto text = try_read_file(file))
    record.files[is_inside ? file.lexically_relative(root) : file] = digest_of(*text).hex();
}

std::vector<SharedView> portable_views(std::vector<SharedView> views, const fs::path& root) {
  const PortablePaths paths(root);
  for (SharedView& shared : views) {
    shared.view.files = shared.view.search_path = shared.view.libraries = {};
    shared.view = facts::read_view(paths.to_relative(facts::write_view(shared.view)));
  }
  return views;
}

}  // namespace cubinet::bundle
