// Says how much device code each package has that no pool uses.
#pragma once

#include "audit/judge/unused.h"
#include "util/json.h"

namespace cubinet::audit {

struct UnusedInPackage {
  std::string name;  // with its version; or the name of a file that is in no package
  UnusedCode code;
};

// The most unused bytes first.
std::vector<UnusedInPackage> unused_by_package(const Inventory& inventory,
                                               const fleet::Fleet& fleet, bool keep_ptx,
                                               const std::set<const FoundFile*>& excluded = {});

std::string unused_text(const std::vector<UnusedInPackage>& packages, bool colour);
Json unused_json(const std::vector<UnusedInPackage>& packages);

}  // namespace cubinet::audit
