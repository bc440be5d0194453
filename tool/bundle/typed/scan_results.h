// Turns what cubinet-scan saw of a whole bundle into warnings and the typed header.
//
// It needs only the manifest and the scanner's facts, so `merge` can do it for a sharded build
// on a machine that has no sources and no toolkit.
#pragma once

#include "bundle/typed/matched_kernels.h"
#include "util/diagnostic.h"

namespace cubinet::bundle {

// Why a source has no facts; or empty.
std::string errors_in(const std::vector<SharedView>& views);

struct ScanResults {
  std::vector<Diagnostic> diagnostics;
  std::string header;
};

// The findings that need a whole module, and the header. `views` has each variant's, in the
// manifest's order; the sources were parsed in `directory`. A variant that failed has no
// images in the manifest. With an empty `header_name` there is no header.
ScanResults check_scans(const Manifest& manifest, const std::vector<std::vector<SharedView>>& views,
                        const fs::path& directory, const std::string& header_name);

}  // namespace cubinet::bundle
