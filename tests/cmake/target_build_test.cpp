// What cubinet_target builds, and what its check lets through.
#include "cuda_project.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class TargetBuild : public CudaProject {
 protected:
  void build_every_kind_of_target(const fs::path& config);
  std::string failure_of_build() const {
    const Outcome outcome = build();
    EXPECT_FALSE(outcome.ok());
    return words_of(outcome);
  }
};

// The libraries are adopted from above their directory, as a third party's would be.
void TargetBuild::build_every_kind_of_target(const fs::path& config) {
  write(source("lib/CMakeLists.txt"), R"(
    add_library(archive STATIC ../hopper.cu ../blackwell.cu)
    add_library(objects OBJECT "$<$<BOOL:1>:${PROJECT_SOURCE_DIR}/k.cu>" ../hopper.cu)
    add_library(shared SHARED ../k.cu))");
  write(source("main.cpp"), R"(
    static_assert(ARCHIVE_HAS_HOPPER_CU == 1 && HAS_BLACKWELL == 0);
    void launch_hopper();
    int main(int argc, char**) { if (argc > 1) launch_hopper(); })");
  ASSERT_THAT(configure_with(R"(
    add_subdirectory(lib)
    cubinet_target(archive FLEET fleet.toml)
    cubinet_sources(archive SOURCES hopper.cu REQUIRES sm_90a)
    cubinet_sources(archive SOURCES blackwell.cu REQUIRES sm_100f DEFINE HAS_BLACKWELL)
    cubinet_target(objects GPUS A100 PTX none)
    cubinet_sources(objects SOURCES hopper.cu REQUIRES sm_90a)
    cubinet_target(shared GPUS A100 PTX none)
    add_executable(app main.cpp)
    target_link_libraries(app PRIVATE archive objects)
    target_link_options(app PRIVATE -s LINKER:--gc-sections))"),
              ExitsWith(0));
  const Outcome outcome = build();
  ASSERT_THAT(outcome, ExitsWith(0));
  for (const std::string name : {"archive", "objects", "shared"})
    EXPECT_THAT(outcome.out, HasSubstr("Checking " + name));
  EXPECT_THAT(build().out, AllOf(Not(HasSubstr("Building")), Not(HasSubstr("Checking"))));

  EXPECT_THAT(images_in(built("lib" / config / "libshared.so")), ElementsAre("sm_80.cubin"));
  const fs::path app = built(config / "app");
  EXPECT_THAT(images_in(app), ElementsAre("sm_80.cubin", "sm_90a.cubin"));
  EXPECT_THAT(cubinet({"check", app, "--gpu=A100"}), ExitsWith(0)) << "a declared gap";
  EXPECT_THAT(cubinet({"check", app, "--gpu=H100", "--trust-guards"}), ExitsWith(1))
      << "an undeclared one";
}

TEST_F(TargetBuild, EveryKindOfTargetBuildsUnderMake) {
  generator = "Unix Makefiles";
  build_every_kind_of_target("");
}

TEST_F(TargetBuild, EveryKindOfTargetBuildsUnderCMake4WithSeveralConfigurations) {
  cmake = cmake_4();
  generator = "Ninja Multi-Config";
  build_every_kind_of_target("Debug");
}

TEST_F(TargetBuild, AHollowKernelFailsTheBuildUntilItIsAccepted) {
  write(source("k.cu"), R"(#include <cub/warp/warp_reduce.cuh>
    namespace ops {
    template <typename T>
    __global__ void hollow(T* p) {
    #if __CUDA_ARCH__ >= 900
      __shared__ typename cub::WarpReduce<T>::TempStorage storage;
      *p = cub::WarpReduce<T>(storage).Sum(p[threadIdx.x]);
    #endif
    }
    template __global__ void hollow(int*);
    })");
  const auto relax = [&](const std::string& how) {
    EXPECT_THAT(
        configure_with("add_library(k k.cu)\ncubinet_target(k FLEET fleet.toml " + how + ")"),
        ExitsWith(0));
  };
  relax("");
  EXPECT_THAT(failure_of_build(),
              AllOf(HasSubstr("ops::hollow"), HasSubstr("`old`"), HasSubstr("ACCEPT <kernel>"),
                    Not(HasSubstr("--write-baseline"))));
  EXPECT_THAT(failure_of_build(), HasSubstr("ops::hollow")) << "building again is no way round";
  for (const char* how : {"ACCEPT ops::hollow", "ACCEPT a *::hol*", "ALLOW stub", "NO_CHECK"}) {
    relax(how);
    EXPECT_THAT(build(), ExitsWith(0)) << how;
  }
  relax("ACCEPT ops::other ALLOW unknown");
  EXPECT_THAT(failure_of_build(), HasSubstr("ops::hollow"));
}

TEST_F(TargetBuild, ADeviceLinkKeepsDeclaredSourcesAndFailsOnAnAccidentalGap) {
  write(source("twice.cu"), "__device__ int twice(int x) { return 2 * x; }\n");
  write(source("stray.cu"), "__global__ void stray(int* p) { *p = 3; }\n");
  write(source("main.cu"), R"(
    __device__ int twice(int);
    __global__ void caller(int* p) { *p = twice(*p); }
    void launch_hopper();
    int main(int argc, char**) { if (argc > 1) launch_hopper(); })");
  const std::string project = R"(
    set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
    add_library(lib STATIC twice.cu)
    cubinet_target(lib FLEET fleet.toml PTX none)
    cubinet_sources(lib SOURCES hopper.cu REQUIRES sm_90a)
    add_executable(app main.cu)
    cubinet_target(app FLEET fleet.toml PTX none)
    target_link_libraries(app PRIVATE lib))";
  const auto has_function = [&](const char* architecture, const std::string& name) {
    return must_run({oracle("cuobjdump"), "-symbols", "-arch", architecture, built("app")})
               .find(name) != std::string::npos;
  };

  for (const std::string lto : {"ON", "OFF"}) {
    ASSERT_THAT(configure_with(project, {"-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=" + lto}),
                ExitsWith(0));
    const Outcome outcome = build();
    ASSERT_THAT(outcome, ExitsWith(0)) << lto;
    EXPECT_THAT(words_of(outcome), Not(HasSubstr("warning")));
    EXPECT_THAT(images_in(built("app")), ElementsAre("sm_80.cubin", "sm_90a.cubin"));
    EXPECT_TRUE(has_function("sm_90a", "hopper"));
    EXPECT_FALSE(has_function("sm_80", "hopper"));
    EXPECT_EQ(has_function("sm_80", "twice"), lto == "OFF") << "LTO inlines it";
  }

  write(source("outside.cpp"), "void launch_hopper();\nint main() { launch_hopper(); }\n");
  must_run(
      {toolkit, "-arch=sm_75", source("outside.cpp"), built("liblib.a"), "-o", path("outside")});
  EXPECT_THAT(cubinet({"check", path("outside"), "--gpu=H100"}), ExitsWith(1))
      << "a device link for another GPU has lost every kernel";

  ASSERT_THAT(configure_with(project + R"(
    add_library(stray OBJECT stray.cu)
    set_property(TARGET stray PROPERTY CUDA_ARCHITECTURES 90-real)
    target_link_libraries(app PRIVATE stray))"),
              ExitsWith(0));
  EXPECT_THAT(failure_of_build(), AllOf(HasSubstr("`stray`"), Not(HasSubstr("`hopper`"))));
}

}  // namespace
}  // namespace cubinet::test
