#include "project.h"

namespace cubinet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// NOLINTNEXTLINE(misc-multiple-inheritance): how GoogleTest gives a fixture parameters
class Rebuild : public Project, public testing::WithParamInterface<const char*> {
 protected:
  Rebuild() { generator = GetParam(); }

  auto time_of(const fs::path& name) const {
    return fs::last_write_time(built(name)).time_since_epoch().count();
  }

  // Every step also checks that it leaves nothing for the next build to do.
  Manifest rebuilt() const {
    Manifest manifest = build_and_run();
    const std::pair before{time_of("ops.cubinet"), time_of("app")};
    const Outcome again = build();
    EXPECT_THAT(again, ExitsWith(0));
    EXPECT_EQ(std::pair(time_of("ops.cubinet"), time_of("app")), before) << again.out;
    return manifest;
  }
};

TEST_P(Rebuild, FollowsSourcesAndEachTargetsHeaders) {
  write(source("k.cu"), R"(#if __CUDA_ARCH__ == 900
    #include "only hopper.h"
    #endif
    __global__ void first() {})");
  write(source("only hopper.h"), "\n");
  write_app_project("C", "cubinet_add_bundle(ops ARCHITECTURES 80-real 90-real SOURCES k.cu)");
  ASSERT_THAT(configure(), ExitsWith(0));
  EXPECT_THAT(targets_of(rebuilt()), ElementsAre("sm_80", "sm_90"));
  const auto compiled = time_of("CMakeFiles/app.dir/main.c.o");

  write(source("only hopper.h"), "__global__ void hopper() {}\n");
  EXPECT_THAT(kernels_of(rebuilt(), 1), testing::Contains("hopper"));

  write(source("k.cu"), "__global__ void second() {}\n");
  fs::remove(source("only hopper.h"));
  EXPECT_THAT(kernels_of(rebuilt(), 1), ElementsAre("second"));
  EXPECT_EQ(time_of("CMakeFiles/app.dir/main.c.o"), compiled);
}

TEST_P(Rebuild, FollowsAPrebuiltFileThatIsGenerated) {
  const auto write_ptx = [&](const std::string& kernel) {
    write(source("k.ptx"), ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry " +
                               kernel + "() { ret; }\n");
  };
  write(built("cubinet.toml"),
        "[bundle]\nname = 'ops'\narchitectures = '80-real'\n[[module]]\nsource = 'k.cubin'\n");
  for (const std::string form :
       {"CONFIG \"${PROJECT_BINARY_DIR}/cubinet.toml\" DEPENDS", "ARCHITECTURES 80-real SOURCES"}) {
    fs::remove(built("k.cubin"));
    write_ptx("first");
    write_app_project("C", R"(set(cubin "${PROJECT_BINARY_DIR}/k.cubin")
      add_custom_command(OUTPUT "${cubin}" DEPENDS k.ptx
        COMMAND "${ptxas}" -arch=sm_80 "${PROJECT_SOURCE_DIR}/k.ptx" -o "${cubin}")
      cubinet_add_bundle(ops )" +
                               form + " \"${cubin}\")");
    ASSERT_THAT(configure({"-Dptxas=" + (nvcc().parent_path() / "ptxas").string()}), ExitsWith(0));
    EXPECT_THAT(kernels_of(rebuilt()), ElementsAre("first"));
    write_ptx("second");
    EXPECT_THAT(kernels_of(rebuilt()), ElementsAre("second"));
  }
}

TEST_P(Rebuild, FollowsTheConfigurationAndTheFleetThatItNames) {
  const auto write_config = [&](const std::string& name) {
    write(source("cubinet.toml"), "[bundle]\nname = '" + name + "'\nfleet = 'fleet.toml'\n" +
                                      "[[module]]\nname = 'k'\nsource = 'k.cu'\n");
  };
  write_config("before");
  write(source("fleet.toml"), "[pools.a]\ngpu = 'A100'\n");
  write_app_project("C", "cubinet_add_bundle(ops CONFIG cubinet.toml)");
  ASSERT_THAT(configure(), ExitsWith(0));
  EXPECT_EQ(targets_of(rebuilt()).at(0), "sm_80");

  write(source("fleet.toml"), "[pools.a]\ngpu = 'H100'\n");
  EXPECT_EQ(targets_of(rebuilt()).at(0), "sm_90");

  write_config("after");
  EXPECT_EQ(rebuilt().name, "after");
}

TEST_P(Rebuild, FollowsFlagsAndKeepsFailingUntilAnErrorIsFixed) {
  write(source("k.cu"), "__global__ void NAME() {}\n");
  write_app_project("C",
                    "cubinet_add_bundle(ops ARCHITECTURES 80-real SOURCES k.cu FLAGS ${flags})");
  ASSERT_THAT(configure({"-Dflags="}), ExitsWith(0));
  EXPECT_THAT(kernels_of(rebuilt()), ElementsAre("NAME"));

  ASSERT_THAT(configure({"-Dflags=-DNAME=renamed"}), ExitsWith(0));
  EXPECT_THAT(kernels_of(rebuilt()), ElementsAre("renamed"));

  write(source("k.cu"), "#error not yet\n");
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Outcome outcome = build();
    EXPECT_FALSE(outcome.ok());
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr("not yet"));
  }
  write(source("k.cu"), "__global__ void mended() {}\n");
  EXPECT_THAT(kernels_of(rebuilt()), ElementsAre("mended"));
}

INSTANTIATE_TEST_SUITE_P(Generators, Rebuild, testing::Values("Ninja", "Unix Makefiles"),
                         [](const auto& test) { return test.index == 0 ? "Ninja" : "Make"; });

}  // namespace
}  // namespace cubinet::test
