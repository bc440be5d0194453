// What cubinet_target and cubinet_sources decide at configure time.
#include "cuda_project.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class TargetPlan : public CudaProject {
 protected:
  Outcome adopt(const std::string& arguments, const Arguments& options = {},
                const Environment& environment = {}) const {
    return configure_with("add_library(k k.cu)\ncubinet_target(k " + arguments + ")", options,
                          environment);
  }
  std::string refusal(const std::string& body) const {
    const Outcome outcome = configure_with("add_library(k k.cu)\n" + body);
    EXPECT_THAT(outcome, ExitsWith(1)) << body;
    return outcome.err;
  }
};

TEST_F(TargetPlan, FollowsTheFleetThePoolAndTheProjectsOwnChoices) {
  EXPECT_THAT(adopt("").out, HasSubstr("k: sm_75 and compute_75 from CUDA_ARCHITECTURES"));
  EXPECT_THAT(adopt("", {}, {{"TORCH_CUDA_ARCH_LIST", "8.0 9.0+PTX"}}).out,
              HasSubstr("k: sm_80, sm_90 and compute_90 from TORCH_CUDA_ARCH_LIST"));
  EXPECT_THAT(adopt("").out, HasSubstr("k: sm_80, sm_90 and compute_90")) << "it is remembered";
  EXPECT_THAT(adopt("", {"-DTORCH_CUDA_ARCH_LIST=8.6;8.9"}).out, HasSubstr("k: sm_86 and sm_89 "));
  EXPECT_THAT(adopt("", {"-DCMAKE_CUDA_ARCHITECTURES=89-real;90"}).out,
              HasSubstr("k: sm_89, sm_90 and compute_90 from CUDA_ARCHITECTURES"));
  EXPECT_THAT(adopt("", {"-DCUBINET_POOL=sm_89"}).out, HasSubstr("k: sm_89 for pool `sm_89`"));
  EXPECT_THAT(adopt("FLEET fleet.toml").err, HasSubstr("`k` has `old` and `new`"));

  ASSERT_THAT(adopt("FLEET fleet.toml PTX none", {"-DCUBINET_POOL=old"}), ExitsWith(0));
  EXPECT_THAT(commands(), HasSubstr("bin/cubinet-launch"));
  write(source("fleet.toml"), "[pools.old]\ngpu = 'L4'\n");
  EXPECT_THAT(build().out, HasSubstr("k: sm_89 for pool `old`"));
  EXPECT_THAT(images_in(built("libk.a")), testing::ElementsAre("sm_89.cubin"));
  ASSERT_THAT(configure(), ExitsWith(0));
  EXPECT_THAT(build().out, HasSubstr("no work to do"));

  ASSERT_THAT(adopt("GPUS L4", {"-DCUBINET_POOL=", "-DCMAKE_CUDA_COMPILER_LAUNCHER=env"}),
              ExitsWith(0));
  EXPECT_THAT(commands(), Not(HasSubstr("cubinet-launch")));
  EXPECT_THAT(adopt("", {"-DCMAKE_CUDA_FLAGS=-gencode arch=compute_80,code=sm_80"}).err,
              HasSubstr("the project's own `-gencode` adds to the planned targets of `k`"));
}

TEST_F(TargetPlan, EachMistakeIsNamed) {
  EXPECT_THAT(refusal("cubinet_target(k ARCHITECTURES 60 70 80)"),
              AllOf(HasSubstr("pool `sm_60`"), HasSubstr("pool `sm_70`"), HasSubstr("12.9")));
  EXPECT_THAT(refusal("cubinet_target(k ARCHITECTURES native)"), HasSubstr("CB0108"));
  EXPECT_THAT(refusal("cubinet_target(k GPUS A100@535)"), HasSubstr("CB0304"));
  EXPECT_THAT(refusal("set_property(TARGET k PROPERTY CUDA_ARCHITECTURES OFF)\ncubinet_target(k)"),
              HasSubstr("CB0111"));
  EXPECT_THAT(refusal("cubinet_target(k FLEET fleet.toml GPUS L4)"), HasSubstr("give one"));
  EXPECT_THAT(refusal("cubinet_target(k COVER few)"), HasSubstr("give exact or minimal"));
  EXPECT_THAT(refusal("cubinet_target(other)"), HasSubstr("`other` is not a target"));
  EXPECT_THAT(refusal("cubinet_target(k)\ncubinet_target(k)"), HasSubstr("already"));
  EXPECT_THAT(refusal("cubinet_sources(k SOURCES hopper.cu REQUIRES sm_90a)"),
              HasSubstr("call cubinet_target(k) first"));
  EXPECT_THAT(refusal("cubinet_target(k)\ncubinet_sources(k SOURCES hopper.cu REQUIRES sm_89a)"),
              HasSubstr("CB0108"));

  EXPECT_THAT(configure_with("add_library(k k.cu)\ncubinet_target(k)\n"
                             "set_property(SOURCE k.cu PROPERTY CUDA_ARCHITECTURES 90a)")
                  .err,
              HasSubstr("cubinet_sources(k SOURCES"));
}

TEST_F(TargetPlan, WhatAdoptionWouldLoseIsRefusedOrWarnedOf) {
  const std::string own_list = "set_property(TARGET k PROPERTY CUDA_ARCHITECTURES 80 90a-real)\n";
  EXPECT_THAT(refusal("cubinet_target(k)\n" + own_list), HasSubstr("set it before the call"));

  const std::string replaced =
      "add_library(k k.cu)\ncubinet_target(k FLEET fleet.toml)\n" + own_list;
  Outcome outcome = configure_with(replaced);
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("give pool `new` the GPU `sm_90a`"),
                                 Not(HasSubstr("cubinet_sources"))));
  EXPECT_THAT(
      configure_with(replaced + "set_property(TARGET k PROPERTY CUDA_ARCHITECTURES 90a)").err,
      HasSubstr("cubinet_sources(k SOURCES <file> REQUIRES sm_90a)"));
  EXPECT_THAT(adopt("ARCHITECTURES 120", {"-DCMAKE_CUDA_ARCHITECTURES=120a"}).err,
              HasSubstr("list `120a` in place of `120`"));
  EXPECT_EQ(adopt("GPUS A100").err, "") << "no pool could have used it";
  EXPECT_EQ(configure_with(replaced + "cubinet_sources(k SOURCES hopper.cu REQUIRES sm_90a)").err,
            "");

  EXPECT_THAT(
      adopt("ARCHITECTURES 80 90-virtual").err,
      AllOf(HasSubstr("compute_90 is listed without sm_90"), Not(HasSubstr("compute_80 is"))));
  outcome = adopt("GPUS T4 B200");
  EXPECT_THAT(outcome.out, HasSubstr("sm_75, sm_100, compute_80"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("never assembles")));
}

TEST_F(TargetPlan, EachTargetIsSeenBesideTheOthers) {
  write(source("main.cpp"), "int main() {}\n");
  write(source("app/CMakeLists.txt"), R"(
    add_executable(app ../main.cpp)
    target_link_libraries(app PRIVATE middle)
    add_executable(client ../main.cpp)
    target_link_libraries(client PRIVATE closed))");
  const std::string project = R"(
    add_library(k k.cu)
    add_library(my::k ALIAS k)
    cubinet_target(k FLEET fleet.toml)
    set_property(TARGET k PROPERTY CUDA_SEPARABLE_COMPILATION ON)
    add_library(middle main.cpp)
    target_link_libraries(middle PRIVATE my::k)
    add_library(closed SHARED main.cpp)
    target_link_libraries(closed PRIVATE k)
    cubinet_target(closed FLEET fleet.toml)
    add_subdirectory(app)
  )";
  Outcome outcome = configure_with(project);
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("`app` makes the device link"),
                                 Not(HasSubstr("`middle`")), Not(HasSubstr("`client`"))));
  for (const char* remedy : {"cubinet_target(app FLEET fleet.toml)",
                             "set_property(TARGET k PROPERTY CUDA_RESOLVE_DEVICE_SYMBOLS ON)"})
    EXPECT_THAT(configure_with(project + remedy), ExitsWith(0)) << remedy;

  outcome = configure_with(R"(
    add_library(objects OBJECT k.cu)
    cubinet_target(objects GPUS L4 PTX none)
    add_library(k k.cu $<TARGET_OBJECTS:objects>)
    cubinet_target(k FLEET fleet.toml PTX none)
    add_executable(app main.cpp)
    target_link_libraries(app PRIVATE objects))",
                           {"-DCUBINET_POOL=old"});
  ASSERT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("k: sm_80 for pool `old`"), HasSubstr("objects: sm_89 from GPUS"),
                    HasSubstr("not narrowed, as it has no pool `old`")));
  for (const char* consumer : {"app", "k"})
    EXPECT_THAT(must_run({"ninja", "-C", built(""), "-t", "commands", consumer}),
                HasSubstr("objects_cubinet_check"))
        << consumer;
}

TEST_F(TargetPlan, FamilyTargetsBuildAndUsersTextStaysText) {
  const std::string pool = R"(a;b "c" ${d} $<e> ]=] \f)";
  write(source("my $fleet.toml"), "[pools.'" + pool + "']\ngpu = 'sm_100f'\n");
  const Outcome outcome = adopt("FLEET [[my $fleet.toml]]", {"-DCUBINET_POOL=" + pool});
  EXPECT_THAT(outcome.out, HasSubstr("k: sm_100f for pool `" + pool + "` alone")) << outcome.err;
  ASSERT_THAT(build(), ExitsWith(0));
  EXPECT_THAT(must_run({oracle("cuobjdump"), built("libk.a")}), HasSubstr("arch = sm_100f"));
  EXPECT_THAT(read_file(built("libk.a")), HasSubstr(R"(a;b \"c\" ${d} $<e> ]=] \\f)"));
}

}  // namespace
}  // namespace cubinet::test
