#include "util/table.h"

#include "harness/workspace.h"

namespace cubinet {
namespace {

Table reasons() {
  Table table({"target", "reason"});
  table.add({"sm_80", "runs on pool `inference`"});
  return table;
}

TEST(Table, AlignsByCharactersAndEscapesCells) {
  Table table({"name", "size"}, {1});
  table.add({"größer", "1"});
  table.add({"\033", "10"});
  EXPECT_EQ(table.render(false, 80), "name    size\ngrößer     1\n\\x1b      10\n");
  EXPECT_THAT(table.render(true, 80), testing::HasSubstr("\033[1mname\033[0m    "));
}

TEST(Table, WrapsCellsBetweenWordsWhenTooWide) {
  EXPECT_EQ(reasons().render(false, 32), "target  reason\nsm_80   runs on pool `inference`\n");
  EXPECT_EQ(reasons().render(false, 31),
            "target  reason\nsm_80   runs on pool\n        `inference`\n");
}

TEST(Table, BecomesAListWhenItsWordsDoNotFitSideBySide) {
  EXPECT_EQ(reasons().render(false, 18),
            "target: sm_80\n  reason: runs\n    on pool\n    `inference`\n");
}

}  // namespace
}  // namespace cubinet
