// Finds the cause behind two compile errors whose own words lead nowhere.
//
// ptxas blames a line of PTX that has been deleted, so the source is compiled again with
// line information. A host compiler that is too new is refused by a header, which cannot
// say what else is installed. A build that succeeds pays for neither.
#pragma once

#include <string_view>

#include "bundle/build/variant_job.h"
#include "compile/pipeline.h"

namespace cubinet::bundle {

// Returns `failure` as it is, or something better. Call while the pipeline is idle.
// `failed_target` is empty if it is not known.
Diagnostic find_cause(Diagnostic failure, std::string_view failed_target,
                      const fleet::VariantPlan& variant, const compile::CompileJob& job,
                      const BuildSettings& settings, compile::Pipeline& pipeline);

}  // namespace cubinet::bundle
