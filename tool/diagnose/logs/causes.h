// Cause and fix for the failures whose advice depends on the target, toolkit or driver.
#pragma once

#include <optional>
#include <string_view>

#include "diagnose/logs/cuda_errors.h"
#include "diagnose/logs/log_facts.h"
#include "util/diagnostic.h"

namespace cubinet::diagnose {

// nvcc refuses a removed target, a new one and a misspelt one in the same words.
Diagnostic refused_target(std::string_view word, const LogFacts& facts);

Diagnostic no_image(const LogFacts& facts);
// `ptx` and `newest` are PTX versions, or unknown.
Diagnostic unreadable_ptx(Version ptx, Version newest, const LogFacts& facts);
Diagnostic insufficient_driver(const LogFacts& facts);
Diagnostic cause_of(const CudaError& error, const LogFacts& facts);

// For the name of a cubinet_status, in any letter case.
std::optional<Diagnostic> cause_of_status(std::string_view name);

// "`-gencode ...`, `90` in CMAKE_CUDA_ARCHITECTURES, or..."
std::string ways_to_name(const Target& target);

}  // namespace cubinet::diagnose
