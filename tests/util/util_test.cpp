#include <atomic>
#include <csignal>
#include <latch>

#include "harness/workspace.h"
#include "util/hash.h"
#include "util/jobs.h"
#include "util/settings.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Sizes, OfMemoryArePowersOf1024InEverySpelling) {
  for (const char* text :
       {"48k", "48 KB", "48Ki", " 48 KiB ", "48\u00a0kB", "49152B", "49152 bytes"})
    EXPECT_EQ(parse_size(text), 49152) << text;
  EXPECT_EQ(parse_size("500M"), 500 << 20);
  EXPECT_EQ(parse_size("1.5 GB"), 3 << 29);
  EXPECT_EQ(parse_size("2T"), uint64_t{2} << 40);
}

TEST(Settings, TheCachesSizeIsInPowersOf1000UnlessItSaysOtherwise) {
  const auto size = [](const char* text) {
    return Settings{{{"CUBINET_CACHE_SIZE", text}}}.cache_size();
  };
  EXPECT_EQ(size(""), 10'000'000'000);
  EXPECT_EQ(size("500M"), 500'000'000);
  EXPECT_EQ(size("1.5 GB"), 1'500'000'000);
  EXPECT_EQ(size("2KiB"), 2048);
  EXPECT_THAT(error_from([&] { size("5"); }), testing::HasSubstr("CUBINET_CACHE_SIZE is `5`"));
}

TEST(Sizes, NeedAUnitUnlessTheCallerHasOne) {
  EXPECT_EQ(parse_size("0"), 0);
  EXPECT_FALSE(parse_size("5"));
  EXPECT_EQ(parse_size("5", 1024), 5120);
  for (const char* text : {"", "G", "-1G", "1e3k", "5X", "5GG", "nanG", "infG", "9999999T",
                           "1.2.3G", "570.86", "49.152 B"})
    EXPECT_FALSE(parse_size(text, 1)) << text;
}

TEST(Text, SplitsTrimsAndJoins) {
  EXPECT_EQ(trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(trim(" "), "");
  EXPECT_THAT(split(",a;;b,", ",;"), ElementsAre("a", "b"));
  EXPECT_THAT(lines("a\r\n\nb"), ElementsAre("a", "", "b"));
  EXPECT_EQ(join({"", "a", ""}, ","), ",a,");
  EXPECT_EQ(replace_all("aaa", "aa", "a"), "aa");
  EXPECT_EQ(replace_all("a", "", "b"), "a");
  EXPECT_TRUE(search({"a\0bc", 4}, "bc"));
}

TEST(Text, WordsListsCountsAndSizes) {
  EXPECT_EQ(list_in_words({"a", "b", "c"}), "a, b and c");
  EXPECT_EQ(list_in_words({"a", "b", "c", "d"}, 2), "a, b and 2 more");
  EXPECT_EQ(count_of(1, "pool") + count_of(0, "pool"), "1 pool0 pools");
  EXPECT_EQ(format_bytes(999), "999 B");
  EXPECT_EQ(format_bytes(999'949), "999.9 kB");
  EXPECT_EQ(format_bytes(999'950), "1.0 MB");
}

TEST(Text, CannotMoveTheCursorOnceItIsPrintable) {
  EXPECT_EQ(printable("größe\t核"), "größe\t核");
  EXPECT_EQ(printable("\033[2J\n\r"), R"(\x1b[2J\x0a\x0d)");
  EXPECT_EQ(printable("\xc2\x9b \xc0\xaf \xed\xa0\x80 \xe6"),
            R"(\xc2\x9b \xc0\xaf \xed\xa0\x80 \xe6)");
}

TEST(Text, SuggestsOnlyWhatIsNear) {
  EXPECT_THAT(suggestions("Biuld", {"plan", "build", "cache"}), ElementsAre("build"));
  EXPECT_THAT(suggestions("zzz", {"plan", "build"}), ElementsAre());
}

TEST(Hasher, TellsFieldsApart) {
  EXPECT_NE(Hasher().add("ab").add("c").finish(), Hasher().add("a").add("bc").finish());
}

class Files : public Workspace {};

TEST_F(Files, AppearWholeOrNotAtAll) {
  write("a/out", "old");
  for (const bool commit : {false, true}) {
    {
      AtomicFile file(path("a/out"));
      file.write("new");
      EXPECT_EQ(read("a/out"), "old");
      if (commit) file.commit();
    }
    EXPECT_EQ(read("a/out"), commit ? "new" : "old");
    EXPECT_EQ(must_run({"ls", "-A", "a"}), "out\n");
  }
}

TEST_F(Files, AreWrittenThroughALink) {
  write("real", "old");
  fs::create_symlink("real", path("link"));
  write_file(path("link"), "new");
  EXPECT_EQ(read("real"), "new");
}

TEST_F(Files, ThatWouldNotChangeAreLeftAlone) {
  fs::last_write_time(write("out", "same"),
                      fs::file_time_type::clock::now() - std::chrono::hours(1));
  const auto before = fs::last_write_time(path("out"));
  write_file_if_changed(path("out"), "same");
  EXPECT_TRUE(fs::last_write_time(path("out")) == before);
  write_file_if_changed(path("out"), "other");
  EXPECT_EQ(read("out"), "other");
}

TEST_F(Files, FailWithThePathTheCauseAndAFix) {
  write("empty", "");
  EXPECT_THAT(error_from([&] { read("gone"); }),
              AllOf(HasSubstr("gone`: No such file"), HasSubstr("help:")));
  EXPECT_THAT(error_from([&] { const MappedFile folder(path("")); }), HasSubstr("not of a folder"));
  EXPECT_THAT(error_from([&] { write_file("/dev/full", "x"); }), HasSubstr("free some space"));
  EXPECT_EQ(MappedFile(path("empty")).bytes(), "");
  EXPECT_THAT(read_file("/proc/self/status"), HasSubstr("Threads:"));  // its size reads as zero
}

TEST(TemporaryFolder, GoesWithItsContents) {
  fs::path path;
  {
    const TemporaryDirectory folder;
    path = folder.path();
    write_file(folder / "a/b", "c");
  }
  EXPECT_FALSE(fs::exists(path));
}

class Process : public Workspace {};

TEST_F(Process, GivesBothStreamsHoweverLongAndTheStatus) {
  const Outcome outcome = run({"sh", "-c", "cat; head -c 300000 /dev/zero >&2; echo out; exit 3"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out, "out\n");
  EXPECT_EQ(outcome.err.size(), 300'000);
  EXPECT_EQ(run({"sh", "-c", "kill -KILL $$"}).status, 128 + SIGKILL);
}

TEST_F(Process, HasTheEnvironmentAndFolderThatItWasGiven) {
  const fs::path folder = fs::canonical(write("a/b", "").parent_path());
  EXPECT_EQ(cubinet::run(
                {{"sh", "-c", "echo $NEW ${HOME-none}; pwd -P"}, {{"NEW", "1"}}, folder, {"HOME"}})
                .out,
            "1 none\n" + folder.string() + '\n');
  EXPECT_THAT(error_from([&] { run({"sh"}, {{"PATH", folder}}); }), HasSubstr("cannot run `sh`"));
  EXPECT_FALSE(find_program("b", folder));
}

TEST_F(Process, QuotedWordsSurviveAShell) {
  for (const std::string word : {"", "a b", "it's", "$HOME`id`\\", "*", "~", "a\nb", "é"})
    EXPECT_EQ(must_run({"sh", "-c", shell_quote(Arguments{"printf", "[%s]", word})}),
              '[' + word + ']');
}

TEST(Jobs, StartByPriorityAndMayAddMore) {
  JobPool pool(1);
  std::string order;
  pool.add([&] { order += 'c'; });
  pool.add([&] { order += 'd'; });
  pool.add(
      [&] {
        order += 'a';
        pool.add([&] { order += 'b'; }, 1);
      },
      2);
  pool.run();
  EXPECT_EQ(order, "abcd");
}

TEST(Jobs, StopAtTheFirstException) {
  JobPool pool(1);
  pool.add([] { throw std::range_error("first"); });
  pool.add([] { ADD_FAILURE() << "a later job ran"; });
  EXPECT_THROW(pool.run(), std::range_error);
}

TEST(Jobs, RunAtOnceAndEachOnlyOnce) {
  std::latch all_running(4);
  parallel_for(4, [&](size_t) { all_running.arrive_and_wait(); }, 4);
  std::atomic<size_t> sum = 0;
  parallel_for(1000, [&](size_t index) { sum += index; }, 4);
  parallel_for(0, [&](size_t) { ++sum; }, 4);
  EXPECT_EQ(sum, 499'500);
}

TEST(Terminal, ADiagnosticCannotForgeALine) {
  EXPECT_EQ(render({.code = code::usage,
                    .problem = "a\nerror",
                    .location = "f:1",
                    .helps = {"h"},
                    .output = "x\ny"}),
            "error[CB0001]: a\\x0aerror\n  --> f:1\n   | x\n   | y\n  help: h\n");
}

}  // namespace
}  // namespace cubinet::test
