// Baseline files are reviewed and merged by hand.
#include "audit/judge/baseline.h"

#include "fixture.h"
#include "harness/saved_text.h"

namespace cubinet::test {
namespace {

class BaselineFile : public Workspace {
 protected:
  static std::string written() {
    audit::Baseline baseline;
    baseline.add({"CB0201", "libOps.so", "sm_80@535"}, audit::Baseline::kernel_entry("_Z5ScalePf"));
    return baseline.text();
  }

  std::string reread(std::string_view bytes) const {
    return audit::Baseline::read(write("base.json", bytes)).text();
  }

  const std::string clean = written();
};

TEST_F(BaselineFile, ReadsTheSameHoweverItWasSaved) {
  for (const std::string& saved : saved_forms(clean))
    EXPECT_EQ(reread(saved), clean) << printable(saved);
  EXPECT_EQ(reread(replace_all(replace_all(clean, "CB", "cb"), "sm_", "SM_")), clean);
}

TEST_F(BaselineFile, RefusalsNameTheCause) {
  const auto with = [&](const char* from, const char* to) { return replace_all(clean, from, to); };
  const std::pair<std::string, const char*> cases[] = {
      {"\r\n", "it is empty"},
      {"Accepted findings\n" + clean, "line 1, column 1"},
      {with("1,", "1;"), "1;"},
      {with("accepted", "acepted"), "unknown key `acepted`; did you mean `accepted`?"},
      {with("gpu", "GPU"), "unknown key `GPU`; did you mean `gpu`?"},
      {with("\"gpu\"", R"("why": "", "gpu")"), "use `code`, `file`, `gpu` or `entries`"},
      {with("\"sm_80@535\"", "80"), "`gpu` must be text, not 80"},
      {with("1,", "\"1\","), "its `schema` is \"1\", not 1\n"},
      {with("1,", "2, \"more\": 0,"), "upgrade cubinet"},
      {R"({"schema": 1})", "`accepted` is missing"},
      {R"({"schema": 1, "accepted": {}})", "`accepted` must be a list"},
      {"[]", "a JSON array where an object"},
      {std::string(100000, '['), "nested too deeply"}};
  for (const auto& each : cases)
    EXPECT_THAT(error_from([&] { reread(each.first); }),
                AllOf(HasSubstr("CB0216"), HasSubstr(each.second)));
}

TEST(BaselineEntry, IsTheSameWhateverTargetsCubPutsInItsNamespace) {
  const std::string entry =
      audit::Baseline::kernel_entry("_ZN3cub17CUB_200200_800_NS11EmptyKernelIvEEvv");
  EXPECT_THAT(entry, testing::StartsWith("cub::EmptyKernel<...> "));
  EXPECT_EQ(audit::Baseline::kernel_entry("_ZN3cub21CUB_200500_800_900_NS11EmptyKernelIvEEvv"),
            entry);
}

}  // namespace
}  // namespace cubinet::test
