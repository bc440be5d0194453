// Shorthand for the tests of `explain`, `doctor` and build errors.
#pragma once

#include "harness/workspace.h"

namespace cubinet::test {

using Phrases = std::vector<std::string>;

// Expects the status, and each phrase on one stream or the other.
inline void expect_says(const Outcome& outcome, int status, const Phrases& phrases) {
  EXPECT_THAT(outcome, ExitsWith(status));
  for (const std::string& phrase : phrases)
    EXPECT_THAT(outcome.out + outcome.err, testing::HasSubstr(phrase));
}

}  // namespace cubinet::test
