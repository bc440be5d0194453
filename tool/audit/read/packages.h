// Finds the package that each file belongs to, from wheel, conda and dpkg metadata.
//
// An installed package owns just the files that it lists, so one that is copied into its folder
// belongs to nobody. A package that is still packed owns all that is in its archive.
#pragma once

#include <span>

#include "audit/read/inventory.h"
#include "audit/read/setup_files.h"

namespace cubinet::audit {

// For the files of one input.
void assign_packages(const std::string& input, std::span<FoundFile> files,
                     std::span<const SetupFile> setup, const Links& links);

}  // namespace cubinet::audit
