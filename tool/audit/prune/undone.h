// Says what pruning has left undone, so that nothing is left alone in silence.
#pragma once

#include "audit/prune/request.h"

namespace cubinet::audit {

// Whether the report should list the file.
bool is_worth_listing(const PrunedBinary& binary, const fleet::Fleet& fleet,
                      const PruneRequest& request);

std::vector<Diagnostic> remarks_on(const PrunedOutput& output, const fleet::Fleet& fleet,
                                   const PruneRequest& request);

}  // namespace cubinet::audit
