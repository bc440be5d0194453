// Refuses a source that defines a tile kernel, which a bundle cannot hold.
//
// `nvcc -fatbin` leaves such kernels out, and with `--enable-tile` or `-w` says nothing. No trace
// of them is in its output, so they are looked for in the preprocessed source. That is run only
// for the few sources that may have one.
#pragma once

#include "bundle/build/variant_job.h"

namespace cubinet::bundle {

// `compiled` is the result for the variant's targets. Throws Error.
void refuse_tile_kernels(const fleet::VariantPlan& variant, const compile::CompileResult& compiled,
                         const BuildSettings& settings, compile::Executor& executor);

}  // namespace cubinet::bundle
