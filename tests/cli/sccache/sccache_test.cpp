#include <fmt/core.h>

#include <thread>

#include "cli/launcher/compiling.h"
#include "servers.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// Its own path reaches a message, a string, an internal name and the line table.
constexpr const char* source = R"(#include <value.h>
namespace { __attribute__((global)) void hidden(const char** p) { int unused; *p = __FILE__; } }
void* keep() { return (void*)hidden; }
extern "C" __attribute__((global)) void k(int* p) { *p = value(); }
)";

// Two machines, each with a checkout, a local cache and an sccache server of its own.
class TwoMachines : public Compiling {
 protected:
  void move_to(const std::string& name, const SccacheServer* server) {
    folder = name;
    write(folder / "k.cu", source);
    write(folder / "include/value.h", "inline __attribute__((device)) int value() { return 7; }\n");
    environment["CUBINET_CACHE_DIR"] = cache_path() / std::to_string(++moves_);
    environment["CUBINET_SCCACHE"] = server ? sccache().string() : "";
    for (const auto& [variable, value] : (server ? *server : first).settings())
      environment[variable] = value;
  }

  Outcome build(const Arguments& flags = {}) const {
    return run_here(Arguments{built_path("bin/cubinet"), "build", "k.cu", "--gpu", "sm_80", "--gpu",
                              "sm_86", "--ptx", "none", "-j1", "-o", "ops.cubinet", "--",
                              no_runtime, "-I" + path(folder / "include").string()} +
                    flags);
  }

  // With no cache at all, in the same folder.
  void expect_as_without_sccache(const Outcome& outcome, const Arguments& flags = {}) {
    ASSERT_THAT(outcome, ExitsWith(0));
    const std::string bytes = read(folder / "ops.cubinet");
    move_to(folder, nullptr);
    const Outcome plain = build(flags);
    EXPECT_TRUE(read(folder / "ops.cubinet") == bytes);
    EXPECT_THAT(outcome.err, testing::StartsWith(plain.err));
  }

  // sccache answers before it has stored the result. Redis also holds sccache's own probe.
  void wait_until_stored(const SccacheServer& server) const {
    for (int tries = 0; tries < 500 && redis.keys() <= server.count("cache_misses"); ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }

  // Runs shell commands in place of the first call for ptxas, when cicc has run through sccache.
  void interrupt_with(const std::string& commands) {
    environment["CUBINET_SCCACHE"] = write_script(
        "wrapper",
        fmt::format("sccache={}\ncase $1 in *ptxas) mkdir {} 2>/dev/null && {{ {}; }} ;; "
                    "esac\nexec \"$sccache\" \"$@\"",
                    shell_quote(sccache().native()), shell_quote(path("once").native()), commands));
  }

  Redis redis;
  SccacheServer first{redis};
  SccacheServer second{redis};

 private:
  int moves_ = 0;
};

TEST_F(TwoMachines, ABuildInAnotherFolderCompilesNothingThatRedisHas) {
  for (const Arguments& flags : {Arguments{}, Arguments{"-lineinfo", "-maxrregcount=40"}}) {
    move_to("one", &first);
    expect_as_without_sccache(build(flags), flags);
    wait_until_stored(first);
    move_to("deeper/two", &second);
    const Outcome outcome = build(flags);
    EXPECT_THAT(outcome.err, HasSubstr("k.cu(2): warning"));
    expect_as_without_sccache(outcome, flags);
  }
  EXPECT_EQ(first.count("cache_misses"), 8);
  EXPECT_EQ(second.count("cache_hits"), 8);
  EXPECT_EQ(second.count("cache_misses"), 0);
}

TEST_F(TwoMachines, TheLauncherSharesStagesAndStillGivesNvccsObject) {
  const Arguments arguments{"-c", "k.cu", "-Iinclude", "-arch=sm_80", "-lineinfo"};
  move_to("one", &first);
  environment["CUBINET_CACHE_DIR"] = cache_path();
  EXPECT_EQ(expect_as_nvcc(arguments), Way::staged);
  EXPECT_EQ(count("sccache: cicc"), 1);
  EXPECT_EQ(count("sccache: kept local: ptxas records the times of sources"), 1);

  std::vector<std::string> objects;
  for (const auto& [name, server] : {std::pair("one", &first), {"deeper/two", &second}}) {
    move_to(name, server);
    environment["CUBINET_BASE_DIR"] = path(name);
    ASSERT_THAT(
        launch({"-c", path(folder / "k.cu"), "-I", path(folder / "include"), "-arch=sm_80"}),
        ExitsWith(0));
    objects.push_back(read(folder / "k.o"));
    wait_until_stored(first);
  }
  EXPECT_TRUE(objects[0] == objects[1]);
  EXPECT_EQ(second.count("cache_hits"), 2);
}

TEST_F(TwoMachines, AnotherLibdeviceOrCompilerVariableIsAMiss) {
  use_private_toolkit();
  environment["CUDACXX"] = compiler;
  const auto misses_of_cicc = [&] {
    const uint64_t before = first.count("cache_misses");
    move_to("one", &first);
    EXPECT_THAT(build(), ExitsWith(0));
    wait_until_stored(first);
    return first.count("cache_misses") - before;
  };
  EXPECT_EQ(misses_of_cicc(), 4);
  EXPECT_EQ(misses_of_cicc(), 0);

  const fs::path libdevice = "toolkit/nvvm/libdevice/libdevice.10.bc";
  const std::string bytes = read(libdevice);
  fs::remove(path(libdevice));
  write(libdevice, bytes + std::string(4, '\0'));
  EXPECT_EQ(misses_of_cicc(), 2);
  environment["NVVM_SOME_SETTING"] = "1";
  EXPECT_EQ(misses_of_cicc(), 4);
}

TEST_F(TwoMachines, APathThatBecomesDataIsNeverAnotherMachines) {
  const Arguments flags{"-include", "where.h"};
  for (const char* name : {"one", "two"}) {
    move_to(name, &first);
    write(folder / "include/where.h",
          "__attribute__((global)) void where(const char** p) { *p = __builtin_FILE(); }\n");
    expect_as_without_sccache(build(flags), flags);
  }
}

TEST_F(TwoMachines, ABuildSurvivesRedisDying) {
  move_to("one", &first);
  interrupt_with(fmt::format("kill -KILL {}", redis.server().pid()));
  const Outcome interrupted = build();
  const uint64_t requests = first.count("compile_requests");
  EXPECT_LT(requests, 4) << "every stage waited for the dead storage";
  EXPECT_THAT(interrupted.err, HasSubstr("its storage does not answer"));
  EXPECT_THAT(launch({"-ptx", "k.cu", "-Iinclude", no_runtime}), ExitsWith(0));
  EXPECT_EQ(first.count("compile_requests"), requests);
  expect_as_without_sccache(interrupted);

  // Now sccache's server cannot even start.
  second.server().kill();
  move_to("two", &second);
  const Outcome outcome = build();
  EXPECT_THAT(outcome.err, HasSubstr("warning[CB0605]"));
  expect_as_without_sccache(outcome);
}

TEST_F(TwoMachines, ABuildSurvivesSccachesServerDyingDuringARequest) {
  move_to("one", &first);
  interrupt_with(
      fmt::format(R"(kill -STOP {0}; "$sccache" "$@" & sleep 0.3; kill -KILL {0}; wait $!; exit)",
                  first.server().pid()));
  expect_as_without_sccache(build());
  EXPECT_TRUE(fs::exists(path("once")));
}

TEST_F(TwoMachines, AnErrorInTheSourceIsNotBlamedOnSccache) {
  move_to("one", &first);
  write("one/k.cu", kernel_storing("undeclared"));
  const Outcome outcome = build();
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("k.cu(1): error"), Not(HasSubstr("CB0605"))));

  environment["CUBINET_SCCACHE"] = "no-such-sccache";
  EXPECT_THAT(build().err, HasSubstr("which is not a program"));
  EXPECT_THAT(launch({"-c", "k.cu"}), ExitsWith(2));
}

}  // namespace
}  // namespace cubinet::test
