#include "cli/plan_options.h"

#include <algorithm>

namespace cubinet {
namespace {

template <typename Enum>
void override_with(Enum& value, const std::string& given, const std::vector<std::string>& names) {
  if (!given.empty()) value = static_cast<Enum>(std::ranges::find(names, given) - names.begin());
}

void add_fleet_file(BundleConfig& config, const FleetOptions& fleet) {
  // A pipe, as in `--fleet <(nvidia-smi ...)`, is nothing that a build can depend on.
  if (fs::is_regular_file(fleet.file)) config.files_read.push_back(fs::absolute(fleet.file));
}

}  // namespace

void PlanOptions::declare(Options& options) {
  fleet.declare(options);
  options.text("--nvcc", "PATH", nvcc, "The toolkit's compiler (default: CUDACXX, then PATH)");
  options.choice("--cover", cover, cover_names(),
                 "A cubin for each pool (the default), or the fewest that serve them all");
  options.choice("--ptx", ptx, ptx_names(),
                 "PTX for GPUs outside the fleet (the default), or none");
  options.flag("--allow-jit", allow_jit, "Let a pool that is too new for the toolkit run from PTX");
  options.flag("--lower-ptx", lower_ptx,
               "Give a bundle's PTX the oldest version that assembles, for older drivers");
  options.choice(
      "--storage", storage, storage_names(),
      "A bundle of plain fatbins (the default), or a smaller one that needs the decoder");
}

Toolkit PlanOptions::toolkit() const { return nvcc.empty() ? find_toolkit() : find_toolkit(nvcc); }

Policy PlanOptions::policy(Policy base) const {
  override_with(base.cover, cover, cover_names());
  override_with(base.ptx, ptx, ptx_names());
  override_with(base.storage, storage, storage_names());
  base.allow_jit |= allow_jit;
  base.lower_ptx |= lower_ptx;
  return base;
}

BundleConfig PlanOptions::config_from_file(const fs::path& path) const {
  BundleConfig config = read_bundle_config(path, fleet.resolve());
  config.policy = policy(config.policy);
  add_fleet_file(config, fleet);
  return config;
}

BundleConfig PlanOptions::config_from_sources(const std::string& name,
                                              const std::vector<std::string>& sources,
                                              const std::vector<std::string>& flags) const {
  BundleConfig config = make_bundle_config(name, sources, flags, fleet.require());
  config.policy = policy();
  add_fleet_file(config, fleet);
  return config;
}

}  // namespace cubinet
