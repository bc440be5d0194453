// Which GPUs a piece of code is meant for, and which of them a set of targets leaves out.
#pragma once

#include <optional>

#include "core/manifest.h"
#include "fleet/fleet.h"

namespace cubinet::fleet {

// Default-constructed, it admits every GPU.
struct CodeNeeds {
  std::optional<Target> requirement;
  std::vector<LaunchNeeds> launches;

  Suffix suffix() const { return requirement ? requirement->suffix : Suffix::none; }
  bool has_features(int sm) const { return !requirement || meets(sm, *requirement); }
  // A clause such as "requires sm_90a"; empty if the GPU can run the code.
  std::string obstacle(int sm) const;
  bool admits(int sm) const { return obstacle(sm).empty(); }
};

// Whether one of the targets of that kind may run on the pool's GPU.
bool serves(const std::vector<Target>& targets, ImageKind kind, const Pool& pool);

// The known GPUs from `oldest` on that the code is meant for, and no target certainly serves.
std::vector<int> find_gaps(const std::vector<Target>& targets, int oldest, const CodeNeeds& needs);

// Tells of the GPUs, newer than its oldest, that an architecture list leaves without an image.
std::optional<Diagnostic> describe_gaps(const std::vector<Target>& list,
                                        const std::string& location);

// `8.7 and 10.0`.
std::string list_capabilities(const std::vector<int>& sms);

}  // namespace cubinet::fleet
