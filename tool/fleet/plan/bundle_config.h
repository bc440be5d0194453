// What a bundle is built from: a cubinet.toml, or sources named on the command line.
//
// A config that is returned has been checked: its sources exist, its variants
// differ, and its flags leave targets, phases and outputs to cubinet. Otherwise
// one Error holds all the mistakes. docs/fleets.md is the file's reference.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/manifest.h"
#include "fleet/fleet.h"
#include "fleet/plan/plan.h"
#include "fleet/plan/prebuilt.h"

namespace cubinet::fleet {

struct VariantConfig {
  std::string source;  // as written; relative to the config's directory
  std::optional<Target> requirement;
  std::vector<std::string> flags;  // the bundle's, then its own; none for a prebuilt file
  LaunchNeeds launch;              // of every kernel that `kernels` does not name
  // By the name as written. Each is complete: what it left out comes from `launch`.
  std::map<std::string, LaunchNeeds> kernels;
  std::string location;                      // `cubinet.toml:7:1`, or empty
  std::shared_ptr<const Prebuilt> prebuilt;  // null if the source is one to compile
  bool implied_requirement = false;          // by the prebuilt file
  // Declared types, by the kernel's name as written. The empty name stands for all the others.
  std::map<std::string, std::vector<Parameter>> parameters;
};

struct ModuleConfig {
  std::string name;
  bool optional = false;  // pools that no variant serves are left out on purpose
  std::vector<VariantConfig> variants;
};

struct BundleConfig {
  std::string name;
  fs::path directory;                // absolute; sources and paths in flags are relative to it
  std::vector<fs::path> files_read;  // absolute: the config and its fleet file, for a depfile
  Fleet fleet;
  Policy policy;
  std::vector<std::string> flags;
  std::vector<ModuleConfig> modules;  // in order of first mention

  // Not if all its files are cubins, unless a toolkit must say what `all` means.
  bool needs_toolkit() const;
};

// A fleet that is given replaces the file's, which is then not read.
BundleConfig read_bundle_config(const fs::path& path, std::optional<Fleet> fleet = std::nullopt);

// The name becomes part of C identifiers, with `_` for each `-` and `.`.
std::string as_bundle_name(std::string name);

// One module for each source, named for its stem, or `folder_stem` where stems
// are equal. A prebuilt `k.cubin` or `k.sm_80.cubin` is a variant of the module `k`.
// Characters that a bundle's name cannot hold become `_`.
BundleConfig make_bundle_config(const std::string& name, const std::vector<std::string>& sources,
                                const std::vector<std::string>& flags, Fleet fleet);

}  // namespace cubinet::fleet
