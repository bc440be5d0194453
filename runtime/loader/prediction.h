// Answers what the loader would do, without loading anything.
#pragma once

#include "core/verdict.h"
#include "loader/open_bundle.h"

namespace cubinet::loader {

struct Prediction {
  const Choice* choice = nullptr;  // if null, `account` is the failure
  cubinet_verdict verdict = CUBINET_VERDICT_FAILS;
  Failure account;
};

cubinet_verdict to_public(Verdict verdict);
Prediction predict(const cubinet_kernel& kernel, const cubinet_gpu& gpu);

// Null past the last.
const cubinet_ranked_gpu* ranked_gpu(cubinet_bundle& bundle, size_t rank);

}  // namespace cubinet::loader
