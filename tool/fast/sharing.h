// Decides whether one target's PTX can stand for another's.
//
// The same source does not always give the same PTX: a few builtins, such as `sinpi` and
// the SIMD intrinsics, expand differently by target, and toolkits differ in which. So each
// builtin that the code really calls is compiled alone for both targets, once for each
// toolkit and set of options. What cannot be probed counts as different.
#pragma once

#include <optional>
#include <string>

#include "core/target.h"
#include "stages/workbench.h"

namespace cubinet {

// cicc's options, without the target and the names of files.
Arguments target_free_options(const Stage& cicc);

// False where probing would only confirm it, since the targets have different back ends.
bool may_share(const Target& lender, const Target& borrower);

// A builtin that is not yet known is probed if `may_probe`, and otherwise counts as different.
bool are_neutral(std::string_view builtins, bool may_probe, const Stage& lender,
                 const Stage& borrower, Workbench& workbench);

// Returns false, and changes nothing, if the PTX does not name its target as expected.
bool retarget_ptx(std::string& ptx, const Target& from, const Target& to);

}  // namespace cubinet
