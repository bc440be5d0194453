#include "diagnose/logs/patterns.h"

#include <gmock/gmock.h>

#include "diagnose/logs/explanation.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A phrase with a capital or a quote in it would never match, and nothing else would say so.
TEST(LogPatterns, EachFindsItsOwnPhraseAndGivesAdvice) {
  for (const diagnose::LogPattern& pattern : diagnose::log_patterns()) {
    SCOPED_TRACE(pattern.phrase);
    bool is_explained = false;
    for (const char* word : {"sm_90", "209", "201", "not_found"}) {
      const std::string line = replace_all(replace_all(pattern.phrase, "{...}", "a b"), "{}", word);
      const auto matches = diagnose::PastedLog(line).find(pattern.phrase);
      ASSERT_EQ(matches.size(), 1);
      const auto cause = cause_of(pattern, {{}, matches[0].parts, line});
      is_explained |= cause && !cause->problem.empty() && !cause->helps.empty();
    }
    EXPECT_TRUE(is_explained);
  }
}

TEST(LogPatterns, ARowsTextsTakeThePhrasesParts) {
  const Diagnostic cause =
      diagnose::explain_text("libcudart.so.12: cannot open shared object file").at(0);
  EXPECT_THAT(cause.problem, HasSubstr("the CUDA 12 runtime"));
  EXPECT_THAT(cause.helps, ElementsAre(HasSubstr("install libcudart.so.12,")));
}

TEST(LogPatterns, AKernelsOwnExcuseIsAStub) {
  EXPECT_THAT(diagnose::explain_text("FATAL: kernel `k` is for sm80-sm100, but was built for sm75")
                  .at(0)
                  .problem,
              HasSubstr("for sm80-sm100 was compiled for sm_75"));
}

TEST(LogPatterns, ANumberYieldsToOneOfCudasMessagesOnItsLine) {
  EXPECT_THAT(diagnose::explain_text("CUDA error 8: invalid device function").at(0).notes.back(),
              HasSubstr("cudaErrorInvalidDeviceFunction"));
}

}  // namespace
}  // namespace cubinet::test
