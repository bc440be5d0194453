// The one nvcc command that compiles a variant for all its targets.
//
// One command rather than one for each target, because CUB and Thrust put the whole
// list of targets into their kernels' names.
#pragma once

#include <string>

#include "bundle/build/shard.h"
#include "compile/executor.h"
#include "compile/job.h"
#include "fleet/plan/bundle_plan.h"

namespace cubinet::bundle {

struct BuildSettings {
  toolkit::Toolkit toolkit;
  std::string host_compiler;  // for -ccbin, or empty
  compile::Mode mode = compile::Mode::exact;
  fs::path directory;  // that sources and flags are relative to
  fs::path root;       // that the bundle names files from, so that it is the same anywhere
  bool scan = false;
  std::string header_name;  // of the typed header, if one is wanted; it needs `scan`
  std::optional<ShardChoice> shard;
};

compile::CompileJob make_variant_job(const fleet::ModulePlan& module,
                                     const fleet::VariantPlan& variant, Compression compression,
                                     const BuildSettings& settings);

// For a job that the pipeline does not understand.
compile::CompileResult run_plain_nvcc(compile::CompileJob job, const toolkit::Toolkit& toolkit,
                                      compile::Executor& executor);

// The source as one architecture's compiler sees it, from plain nvcc. Throws Error.
std::string preprocess(fleet::VariantPlan variant, const Target& architecture,
                       const BuildSettings& settings, compile::Executor& executor);

// The variant as the manifest describes it, without images.
Variant describe_variant(const fleet::VariantConfig& config, const BuildSettings& settings);

}  // namespace cubinet::bundle
