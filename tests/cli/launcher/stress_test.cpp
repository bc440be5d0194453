// Many launchers at once, killed ones, and caches in a bad way.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include "cli/launcher/compiling.h"
#include "compile/cache/store.h"
#include "util/jobs.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;

class Stress : public Compiling {
 protected:
  Stress() { write("k.cu", kernel_storing("VALUE")); }

  static Arguments storing(size_t value) {
    return {"-fatbin",     no_runtime, "k.cu",
            "-arch=sm_80", "-MD",      "-DVALUE=" + std::to_string(value)};
  }
  // Where the counters cannot be read, only the log shows that plain nvcc did not run.
  void expect_uncounted_compile(const Seen& expected, const Arguments& arguments) {
    environment["CUBINET_LOG"] = "info";
    const Outcome outcome = launch(arguments + Arguments{"-o", "out"});
    environment.erase("CUBINET_LOG");
    EXPECT_THAT(outcome.err, HasSubstr("compiled in stages"));
    EXPECT_TRUE(read("out") == expected.output);
  }
  std::vector<fs::path> entries() const {
    std::vector<fs::path> files;
    for (const auto& entry : fs::recursive_directory_iterator(cache_path() / "entries"))
      if (entry.is_regular_file()) files.push_back(entry);
    return files;
  }
  uint64_t stored_bytes() const { return compile::Store(cache_path(), UINT64_MAX).usage().bytes; }
};

TEST_F(Stress, SixteenBuildsAtOnceAgreeWithNvccWhileTheCacheEvicts) {
  constexpr size_t builds = 16;
  environment["CUBINET_CACHE_SIZE"] = "12k";
  std::vector<std::optional<std::string>> expected(4);
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = seen_with_nvcc(storing(i)).output;
  const auto build = [&](size_t i) {
    const std::string output = std::to_string(i);
    EXPECT_THAT(launch(storing(i % 4) + Arguments{"-o", output}), ExitsWith(0));
    EXPECT_TRUE(read(output) == expected[i % 4]);
  };
  parallel_for(builds, build, builds);
  EXPECT_EQ(count("direct hits") + count("staged compiles"), builds);
  EXPECT_GT(count("evicted entries"), 0);
  EXPECT_TRUE(fs::is_empty(path("../tmp")));
}

TEST_F(Stress, AKillAtAnyMomentLeavesNothingWrong) {
  std::mt19937 random(9);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  environment["CUBINET_JOBS"] = "1";
  const Seen expected = seen_with_nvcc(storing(1));
  const auto started = std::chrono::steady_clock::now();
  ASSERT_THAT(launch(storing(1)), ExitsWith(0));
  const std::chrono::duration<double> whole = std::chrono::steady_clock::now() - started;
  int kills = 0;
  for (int round = 0; round < 12; ++round) {
    fs::remove_all(cache_path());
    write("out", "old");
    prefix = {"timeout", "-s", "KILL",
              std::to_string(std::uniform_real_distribution(0.01, 1.1)(random) * whole.count())};
    kills += launch(storing(1) + Arguments{"-o", "out"}).ok() ? 0 : 1;
    EXPECT_TRUE(read("out") == "old" || read("out") == expected.output);
    prefix.clear();
    EXPECT_NE(expect_as(expected, storing(1)), Way::plain_nvcc);
  }
  EXPECT_GT(kills, 0);
}

TEST_F(Stress, DamagedEntriesAreMissesAndAreReplaced) {
  const Seen expected = seen_with_nvcc(storing(1));
  expect_as(expected, storing(1));
  const std::function<std::string(std::string)> damages[] = {
      [](std::string bytes) { return bytes.erase(bytes.size() / 2); },
      [](std::string bytes) { return bytes.replace(bytes.size() / 2, 4, "flip"); },
      [](const std::string& bytes) { return std::string(bytes.size(), '\0'); },
      [other = read_file(entries()[0])](const std::string&) { return other; }};
  for (const auto& damage : damages) {
    for (const fs::path& entry : entries()) write(entry, damage(read_file(entry)));
    write(cache_path() / "counters", "\xff\n12\n-");
    EXPECT_EQ(expect_as(expected, storing(1)), Way::staged);
    EXPECT_GT(count("damaged entries"), 0);
    EXPECT_EQ(expect_as(expected, storing(1)), Way::direct_hit);
  }
}

TEST_F(Stress, AReadOnlyCacheStillHitsAndStillCompiles) {
  ASSERT_THAT(launch(storing(1)), ExitsWith(0));
  const size_t before = entries().size();
  must_run({"chmod", "-R", "a-w", cache_path()});
  if (geteuid() == 0) prefix = {"setpriv", "--bounding-set=-all", "--inh-caps=-all"};
  expect_uncounted_compile(seen_with_nvcc(storing(2)), storing(2));
  environment["CUBINET_LOG"] = "info";
  EXPECT_THAT(launch(storing(1)).err, HasSubstr("direct hit"));
  EXPECT_EQ(entries().size(), before);
  must_run({"chmod", "-R", "u+w", cache_path()});
}

TEST_F(Stress, ACacheThatCannotExistIsDoneWithout) {
  environment["CUBINET_CACHE_DIR"] = write("a file", "") / "cache";
  expect_uncounted_compile(seen_with_nvcc(storing(1)), storing(1));
}

TEST_F(Stress, AFullCacheOrScratchDiskNeverGivesAWrongObject) {
  expects_plain_nvcc = true;  // its dry run fails on the smallest disk
  if (!can_mount()) GTEST_SKIP() << "mounting a tmpfs is not permitted here";
  const Seen expected = seen_with_nvcc(storing(1));
  prefix = with_small_disk(cache_path(), "8k", {});
  expect_uncounted_compile(expected, storing(1));
  for (const char* size : {"4k", "16k", "24k"}) {
    prefix = with_small_disk(path("../tmp"), size, {});
    launch(storing(1));
  }
  prefix.clear();
  EXPECT_EQ(expect_as(expected, storing(1)), Way::staged);
}

TEST_F(Stress, TheCacheKeepsToItsLimitAndEvictsTheLeastRecentlyUsed) {
  ASSERT_THAT(launch(storing(0)), ExitsWith(0));
  const uint64_t limit = stored_bytes() * 3;
  environment["CUBINET_CACHE_SIZE"] = std::to_string(limit) + "B";
  for (size_t value = 1; value <= 5; ++value) {
    ASSERT_THAT(launch(storing(value)), ExitsWith(0));
    EXPECT_LE(stored_bytes(), limit);
    ASSERT_THAT(launch(storing(0)), ExitsWith(0));
    EXPECT_EQ(count("direct hits"), value);
  }
  EXPECT_EQ(expect_as_nvcc(storing(1)), Way::staged);

  EXPECT_THAT(cubinet({"cache", "trim"}, {{"CUBINET_CACHE_SIZE", "2k"}}), ExitsWith(0));
  EXPECT_LE(stored_bytes(), 2000);
  EXPECT_THAT(cubinet({"cache", "clear"}), ExitsWith(0));
  EXPECT_THAT(entries(), testing::IsEmpty());
}

class Budget : public Stress {
 protected:
  // Three preprocessor runs, each of which waits until `company` have started.
  Arguments logged(int company) const {
    const fs::path host = write_host_compiler(
        "echo + >>log\nfor i in $(seq 400); do sleep 0.05; [ $(grep -c + log) -ge " +
            std::to_string(company) + " ] && break; done",
        "echo - >>log");
    return {"-fatbin",
            no_runtime,
            "k.cu",
            "-DVALUE=1",
            "-ccbin",
            host,
            "-gencode=arch=compute_80,code=sm_80",
            "-gencode=arch=compute_86,code=sm_86",
            "-gencode=arch=compute_90,code=sm_90"};
  }
  int most_at_once() const {
    int running = 0;
    int most = 0;
    const std::string log = read("log");
    for (const std::string_view line : lines(log))
      most = std::max(most, running += line == "+" ? 1 : -1);
    return most;
  }
};

TEST_F(Budget, IsSharedByAllLaunchers) {
  environment["CUBINET_JOBS"] = "2";
  const Arguments arguments = logged(2);
  const auto build = [&](size_t i) {
    EXPECT_THAT(launch(arguments + Arguments{"-DN=" + std::to_string(i)}), ExitsWith(0));
  };
  parallel_for(3, build, 3);
  EXPECT_EQ(most_at_once(), 2);
}

TEST_F(Budget, HonoursMakesPipeAndReturnsItsTokens) {
  write("Makefile",
        "all:\n\t+@" +
            shell_quote(Arguments{built_path("bin/cubinet-launch"), compiler} + logged(2)) + '\n');
  const Outcome outcome = run({"make", "-j2"}, {{"CUBINET_JOBS", "8"}});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_EQ(outcome.err, "");  // where Make reports a lost token
  EXPECT_EQ(most_at_once(), 2);
}

TEST_F(Budget, HonoursAFifoAndReturnsItsTokensEvenAfterAnError) {
  ASSERT_EQ(mkfifo(path("tokens").c_str(), 0600), 0);
  const Descriptor fifo(open(path("tokens").c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  write_all(fifo.get(), "x");
  environment["CUBINET_JOBS"] = "8";
  environment["MAKEFLAGS"] = "-j2 --jobserver-auth=fifo:" + path("tokens").string();
  EXPECT_THAT(launch(logged(2)), ExitsWith(0));
  EXPECT_EQ(most_at_once(), 2);
  write("k.cu", "not C++");
  EXPECT_FALSE(launch(logged(2)).ok());

  std::string tokens(8, '\0');
  EXPECT_EQ(::read(fifo.get(), tokens.data(), tokens.size()), 1);
  EXPECT_EQ(tokens[0], 'x');
}

TEST_F(Budget, IsOneJobWhenMakeNamesAJobserverThatItDidNotPassOn) {
  environment["CUBINET_JOBS"] = "8";
  environment["MAKEFLAGS"] = "-j8 --jobserver-auth=98,99";
  EXPECT_THAT(launch(logged(1)), ExitsWith(0));
  EXPECT_EQ(most_at_once(), 1);
}

}  // namespace
}  // namespace cubinet::test
