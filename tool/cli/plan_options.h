// The options that decide a plan: the fleet, the policy and the toolkit.
#pragma once

#include <string>

#include "cli/fleet_options.h"
#include "fleet/plan/bundle_config.h"
#include "toolkit/toolkit.h"

namespace cubinet::cli {

// For help texts: where toolkit::find_toolkit() looks, and where compile::toolkit_for_build() does.
inline constexpr std::string_view usual_toolkit_order =
    "CUDACXX, PATH, CUDA_HOME, CUDA_PATH, /usr/local/cuda, then pip's";
inline constexpr std::string_view toolkit_order_of_run =
    "CUDACXX, CUDA_HOME, CUDA_PATH, PATH, /usr/local/cuda, then pip's";

struct PlanOptions {
  FleetOptions fleet;
  std::string nvcc;
  std::string cover;
  std::string ptx;
  std::string storage;
  bool allow_jit = false;
  bool lower_ptx = false;

  void declare(CommandLine& line);
  // Without those that only a bundle has. `toolkit_order` is where the command looks for nvcc.
  void declare_targets(CommandLine& line, std::string_view toolkit_order);
  toolkit::Toolkit toolkit() const;
  // An empty one if the bundle needs none, so that it builds on a machine without nvcc.
  toolkit::Toolkit toolkit_for(const fleet::BundleConfig& config) const;
  // The base, with whatever the command line overrides.
  fleet::Policy policy(fleet::Policy base = {}) const;

  // A cubinet.toml, with the command line's fleet and policy in place of its own.
  fleet::BundleConfig config_from_file(const fs::path& path) const;
  // The short form, which needs a fleet on the command line.
  fleet::BundleConfig config_from_sources(const std::string& name, const Strings& sources,
                                          const Strings& flags) const;
};

}  // namespace cubinet::cli
