// Adoption reaches every CUDA compile, or says which it does not.
#include "cuda_project.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// As find_package(Torch) leaves a directory.
constexpr std::string_view like_torch = R"(
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  string(APPEND CMAKE_CUDA_FLAGS " -DFROM_TORCH -gencode arch=compute_86,code=sm_86")
)";

class Adoption : public CudaProject {
 protected:
  void SetUp() override {
    CudaProject::SetUp();
    write(source("api.cpp"), "int version() { return 1; }\n");
  }
  std::string commands_of(const std::string& target) const {
    return must_run({"ninja", "-C", built(""), "-t", "commands", target});
  }
  void adopt_unedited_project();
};

void Adoption::adopt_unedited_project() {
  write(source("CMakeLists.txt"), R"(
    cmake_minimum_required(VERSION 3.18)
    project(theirs CXX)
    add_subdirectory(gpu)
    add_subdirectory(extra EXCLUDE_FROM_ALL)
    add_library(api SHARED api.cpp)
    target_link_libraries(api PRIVATE objects))");
  write(source("gpu/CMakeLists.txt"), R"(
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
      set(CMAKE_CUDA_ARCHITECTURES native)
    endif()
    message(STATUS "The project sees ${CMAKE_CUDA_ARCHITECTURES}")
    enable_language(CUDA)
    set(CMAKE_POSITION_INDEPENDENT_CODE ON))" +
                                          std::string(like_torch) + R"(
    add_library(objects OBJECT ../k.cu)
    add_library(direct ../k.cu)
    add_library(theirs ../k.cu))");
  write(source("extra/CMakeLists.txt"),
        "enable_language(CUDA)\nadd_library(extra ../blackwell.cu)");
  const std::string package(trim(must_run({prefix() / "bin/cubinet", "cmake-dir"})));
  const Outcome outcome =
      configure({"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=" + package + "/cubinet_adopt.cmake",
                 "-DCUBINET_FLEET=my project/fleet.toml",
                 "-DCUBINET_OPTIONS=PTX;none;EXCLUDE;theirs", "-Werror=dev"});
  ASSERT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(
      outcome.out,
      AllOf(HasSubstr("The project sees 80-real;90-real"),
            HasSubstr("cubinet: objects, direct and extra: sm_80 and sm_90 from fleet.toml")));
  ASSERT_THAT(build(), ExitsWith(0)) << "`extra` does not compile, and is not built";
  EXPECT_THAT(images_in(built("libapi.so")), ElementsAre("sm_80.cubin", "sm_90.cubin"));
  EXPECT_THAT(images_in(built("gpu/libdirect.a")), ElementsAre("sm_80.cubin", "sm_90.cubin"));
  EXPECT_THAT(images_in(built("gpu/libtheirs.a")), ElementsAre("sm_86.cubin"));
}

TEST_F(Adoption, AnUneditedProjectIsAdoptedWhole) {
  adopt_unedited_project();
  EXPECT_THAT(commands_of("direct"), AllOf(HasSubstr("cubinet-launch"), HasSubstr("--post-link"),
                                           HasSubstr("FROM_TORCH")));
  EXPECT_THAT(commands_of("theirs"),
              AllOf(Not(HasSubstr("cubinet-launch")), Not(HasSubstr("--post-link"))));
}

TEST_F(Adoption, AnUneditedProjectIsAdoptedUnderCMake4AndMake) {
  cmake = cmake_4();
  generator = "Unix Makefiles";
  adopt_unedited_project();
}

TEST_F(Adoption, AProjectKeepsOwnCallsAndAdoptsItsDeviceLinks) {
  write(source("main.cpp"), "int main() {}\n");
  Outcome outcome = configure_with(R"(
    cubinet_project(FLEET fleet.toml PTX none)
    add_library(k k.cu)
    set_property(TARGET k PROPERTY CUDA_SEPARABLE_COMPILATION ON)
    cubinet_sources(k SOURCES hopper.cu REQUIRES sm_90a)
    add_executable(app main.cpp)
    target_link_libraries(app k)
    add_library(own k.cu)
    cubinet_target(own GPUS L4 PTX none NO_CHECK))");
  ASSERT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("cubinet: k and app: sm_80 and sm_90"),
                                 HasSubstr("cubinet: own: sm_89")));
  EXPECT_THAT(commands_of("own"), Not(HasSubstr("--post-link")));
  EXPECT_THAT(build(), ExitsWith(0));

  outcome = configure_with(R"(
    cubinet_project(GPUS L4 EXCLUDE mistyped)
    set_source_files_properties(old_generated_k.cu.o PROPERTIES GENERATED ON)
    add_library(old api.cpp old_generated_k.cu.o))");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("no target with a CUDA source"), HasSubstr("`mistyped`"),
                                 HasSubstr("FindCUDA")));
  EXPECT_THAT(configure_with("cubinet_project()\ncubinet_project()").err, HasSubstr("already"));
}

TEST_F(Adoption, TargetsThatCMakeHidesAreFoundOrNamed) {
  write(source("sub/CMakeLists.txt"), "add_library(${name} ../k.cu)");
  const std::string twice = R"(
    foreach(name one two)
      add_subdirectory(sub ${name})
    endforeach()
    add_library(k k.cu)
    add_library(borrower $<TARGET_PROPERTY:k,SOURCES>)
  )";
  EXPECT_THAT(configure_with("cubinet_project(GPUS L4)" + twice).out,
              HasSubstr("k, borrower, one and two: sm_89"));
  EXPECT_THAT(configure_with(twice + "cubinet_project(GPUS L4)").err,
              HasSubstr("is added more than once"));
}

TEST_F(Adoption, TheEarlyListFollowsTheFleetAndOutlivesTheCall) {
  const std::string rest = "\nenable_language(CUDA)\nadd_library(k k.cu)";
  for (const char* call : {"cubinet_project(GPUS A100)", "cubinet_project(GPUS L4)", ""}) {
    write_project("CXX", call + rest);
    ASSERT_THAT(configure(), ExitsWith(0)) << call;
  }
  EXPECT_THAT(commands(), HasSubstr("sm_89"));
}

TEST_F(Adoption, ATargetIsFollowedIntoItsObjects) {
  const std::string api = "add_library(api api.cpp)\ncubinet_target(api GPUS A100 PTX none)\n";
  Outcome outcome = configure_with(api + R"(
    add_library(kernels OBJECT k.cu)
    add_library(between INTERFACE)
    target_sources(between INTERFACE $<TARGET_OBJECTS:kernels>)
    target_link_libraries(api PRIVATE between))");
  EXPECT_THAT(outcome.out, HasSubstr("api: the same for its objects from kernels"));
  ASSERT_THAT(build(), ExitsWith(0));
  EXPECT_THAT(images_in(built("libapi.a")), ElementsAre("sm_80.cubin"));

  outcome = configure_with(api + "add_library(k STATIC k.cu)\ntarget_link_libraries(api k)");
  EXPECT_THAT(outcome.err, HasSubstr("CUDA code from k, which is not adopted"));
  outcome = configure_with(api + "add_library(k SHARED k.cu)\ntarget_link_libraries(api k)");
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err, HasSubstr("the kernels are in k"));
  EXPECT_THAT(configure_with(api).err, HasSubstr("it has no CUDA source"));
}

TEST_F(Adoption, PtxFailsTheCheckOnlyWhereMachineCodeWasPlanned) {
  const auto build_with =
      [&](const std::string& how) {
        EXPECT_THAT(configure_with(R"(
      add_library(stray OBJECT k.cu)
      set_property(TARGET stray PROPERTY CUDA_ARCHITECTURES 80)
      add_library(api api.cpp $<TARGET_OBJECTS:stray>)
      cubinet_target(api )" + how + ")"),
                    ExitsWith(0));
        return build();
      };
  EXPECT_THAT(words_of(build_with("FLEET fleet.toml")), HasSubstr("Failed for 1 of 2 pools: new"));
  EXPECT_THAT(build_with("FLEET fleet.toml ALLOW jit"), ExitsWith(0));
  EXPECT_THAT(build_with("ARCHITECTURES 80-real 90-virtual"), ExitsWith(0));
  must_run({built_path("bin/cubinet"), "check", built("libapi.a"), "--gpu=H100", "--deny=jit",
            "--write-baseline", source("accepted.json")});
  EXPECT_FALSE(build_with("ARCHITECTURES 80-real 90-virtual DENY jit").ok());
  EXPECT_THAT(build_with("FLEET fleet.toml BASELINE accepted.json"), ExitsWith(0));
}

TEST_F(Adoption, AnInstantiationThatTrapsEverywherePassesOnlyBesideOneThatWorks) {
  const auto build_with = [&](const std::string& traps) {
    write(source("k.cu"),
          "#if __CUDA_ARCH__ < 900\n#define OLD 1\n#else\n#define OLD 0\n#endif\n"
          "template <int N> __global__ void attend(int* p) { if (" +
              traps +
              ") __trap(); *p = N; }\n"
              "template __global__ void attend<1>(int*);\n"
              "template __global__ void attend<2>(int*);\n");
    EXPECT_THAT(configure_with("add_library(k k.cu)\ncubinet_target(k FLEET fleet.toml)"),
                ExitsWith(0));
    return build();
  };
  EXPECT_THAT(build_with("N == 2"), ExitsWith(0));
  EXPECT_THAT(words_of(build_with("true")), HasSubstr("attend<1>"));
  EXPECT_THAT(words_of(build_with("N == 2 && OLD")), HasSubstr("attend<2>"));

  const auto build_beside = [&](const std::string& working) {
    write(source("k.cu"), fmt::format(R"(
      template <int> __global__ void pack_fp4() {{ __trap(); }}
      template <int N> __global__ void {0}(int* p) {{ *p = N; }}
      template __global__ void pack_fp4<1>();
      template __global__ void {0}<1>(int*);)",
                                      working));
    return build();
  };
  EXPECT_THAT(build_beside("pack_q8"), ExitsWith(0));
  EXPECT_THAT(words_of(build_beside("scale_q8")), HasSubstr("pack_fp4<1>"));
}

TEST_F(Adoption, TorchsFlagsAreTakenOverForTheAdoptedTargetAlone) {
  const std::string project =
      std::string(like_torch) + "add_library(k k.cu)\nadd_library(other k.cu)\n";
  ASSERT_THAT(configure_with(project + "cubinet_target(k GPUS A100)"), ExitsWith(0));
  EXPECT_THAT(commands_of("k"),
              AllOf(HasSubstr("sm_80"), HasSubstr("FROM_TORCH"), Not(HasSubstr("sm_86"))));
  EXPECT_THAT(commands_of("other"), HasSubstr("-gencode arch=compute_86,code=sm_86"));
  EXPECT_THAT(configure_with(project + "cubinet_target(k)").out,
              HasSubstr("k: sm_86 from CMAKE_CUDA_FLAGS"));

  write(source("lib/CMakeLists.txt"), std::string(like_torch) + "add_library(k ../k.cu)");
  EXPECT_THAT(configure_with("add_subdirectory(lib)\ncubinet_target(k GPUS A100)").err,
              HasSubstr("the project's own `-gencode` adds to the planned targets of `k`"));
}

TEST_F(Adoption, AnotherLauncherIsNamedAndCanBeReplaced) {
  const std::string project = R"(
    set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "env THEIRS=1")
    add_library(k k.cu api.cpp)
    cubinet_target(k GPUS A100 )";
  EXPECT_THAT(configure_with(project + ")").err,
              AllOf(HasSubstr("`env THEIRS=1` displaces"), HasSubstr("REPLACE_LAUNCHER")));
  EXPECT_EQ(configure_with(project + "NO_LAUNCHER)").err, "");
  for (const bool by_option : {false, true}) {
    EXPECT_EQ(configure_with(project + (by_option ? ")" : "REPLACE_LAUNCHER)"),
                             {fmt::format("-DCUBINET_REPLACE_LAUNCHER={}", by_option)})
                  .err,
              "");
    EXPECT_THAT(commands_of("CMakeFiles/k.dir/k.cu.o"),
                AllOf(HasSubstr("cubinet-launch"), Not(HasSubstr("THEIRS"))));
    EXPECT_THAT(commands_of("CMakeFiles/k.dir/api.cpp.o"), HasSubstr("THEIRS"));
  }
}

TEST_F(Adoption, NvccsDefaultIsCalledThat) {
  const std::string project = "add_library(k k.cu)\ncubinet_target(k)";
  EXPECT_THAT(configure_with(project).err, HasSubstr("merely nvcc's default"));
  EXPECT_THAT(configure_with(project, {"-DCMAKE_CUDA_ARCHITECTURES=75"}).err,
              Not(HasSubstr("default")));
}

TEST_F(Adoption, APtxTargetGetsTheOneArchitectureThatServesEveryPool) {
  const std::string project = "add_library(k OBJECT k.cu)\ncubinet_target(k GPUS T4 L4)\n";
  EXPECT_THAT(
      configure_with(project + "set_property(TARGET k PROPERTY CUDA_PTX_COMPILATION ON)").out,
      HasSubstr("k: in the end, compute_75 from GPUS"));
  ASSERT_THAT(build(), ExitsWith(0));
  EXPECT_THAT(read_file(built("CMakeFiles/k.dir/k.ptx")), HasSubstr(".target sm_75"));
  EXPECT_THAT(
      configure_with(project + "set_property(TARGET k PROPERTY CUDA_CUBIN_COMPILATION ON)").err,
      HasSubstr("no one target serves every pool"));
}

}  // namespace
}  // namespace cubinet::test
