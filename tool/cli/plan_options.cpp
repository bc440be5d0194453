#include "cli/plan_options.h"

#include <algorithm>

#include "util/text.h"

namespace cubinet::cli {
namespace {

template <typename Enum>
void override_with(Enum& value, const std::string& given, const Strings& names) {
  if (!given.empty()) value = static_cast<Enum>(std::ranges::find(names, given) - names.begin());
}

void add_fleet_file(fleet::BundleConfig& config, const FleetOptions& fleet) {
  // A pipe, as in `--fleet <(nvidia-smi ...)`, is nothing that a build can depend on.
  if (fs::is_regular_file(fleet.file)) config.files_read.push_back(fs::absolute(fleet.file));
}

}  // namespace

void PlanOptions::declare_targets(CommandLine& line, std::string_view toolkit_order) {
  fleet.declare(line);
  line.text("--nvcc", "PATH", nvcc,
            fmt::format("The toolkit's compiler (default: {})", toolkit_order));
  line.choice("--cover", cover, fleet::cover_names(),
              "A cubin for each pool (the default), or the fewest that serve them all");
  line.choice("--ptx", ptx, fleet::ptx_names(),
              "PTX for GPUs outside the fleet (the default), or none");
  line.flag("--allow-jit", allow_jit, "Let a pool that is too new for the toolkit run from PTX");
}

void PlanOptions::declare(CommandLine& line) {
  declare_targets(line, usual_toolkit_order);
  line.flag("--lower-ptx", lower_ptx,
            "Give a bundle's PTX the oldest version that assembles, for older drivers");
  line.choice("--storage", storage, fleet::storage_names(),
              "A bundle of plain fatbins (the default), or a smaller one that needs the decoder");
}

toolkit::Toolkit PlanOptions::toolkit() const {
  return nvcc.empty() ? toolkit::find_toolkit() : toolkit::find_toolkit(nvcc);
}

toolkit::Toolkit PlanOptions::toolkit_for(const fleet::BundleConfig& config) const {
  return config.needs_toolkit() ? toolkit() : toolkit::Toolkit();
}

fleet::Policy PlanOptions::policy(fleet::Policy base) const {
  override_with(base.cover, cover, fleet::cover_names());
  override_with(base.ptx, ptx, fleet::ptx_names());
  override_with(base.storage, storage, fleet::storage_names());
  base.allow_jit |= allow_jit;
  base.lower_ptx |= lower_ptx;
  return base;
}

fleet::BundleConfig PlanOptions::config_from_file(const fs::path& path) const {
  fleet::BundleConfig config = fleet::read_bundle_config(path, fleet.resolve());
  config.policy = policy(config.policy);
  add_fleet_file(config, fleet);
  return config;
}

fleet::BundleConfig PlanOptions::config_from_sources(const std::string& name,
                                                     const Strings& sources,
                                                     const Strings& flags) const {
  fleet::BundleConfig config = fleet::make_bundle_config(name, sources, flags, fleet.require());
  config.policy = policy();
  add_fleet_file(config, fleet);
  return config;
}

}  // namespace cubinet::cli
