// Each way of getting cubinet into a project, with the examples as that project.
#include "cuda_project.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Inclusion : public CudaProject {
 protected:
  // Each example is in the build folder of its name.
  void expect_examples_to_work() const {
    const fs::path solver = built("adopt/solver");
    EXPECT_THAT(images_in(solver), testing::IsSupersetOf({"sm_80.cubin", "sm_90a.cubin"}));
    // The real CUDA runtime cannot start on the simulated driver, so this ends at the launch.
    EXPECT_THAT(run({solver}, on_simulator("8.0")).out, HasSubstr("using the portable kernel"));
    EXPECT_THAT(run({solver}, on_simulator("9.0")).out, HasSubstr("using the Hopper kernel"));
    EXPECT_THAT(run({solver}, on_simulator("7.5")).err, HasSubstr("add sm_75 to the target's"));

    EXPECT_EQ(must_run({built("load_file/load_file"), built("load_file/greet.cubinet")},
                       on_simulator("9.0")),
              "kernel greet\nlaunched greet from sm_90\n");
    EXPECT_EQ(must_run({built("typed/typed")}, on_simulator("8.0")),
              "Launched four kernels from the sm_80 image.\n");
  }

  // What is here now, committed or not.
  void make_repository(const fs::path& repository) const {
    fs::create_directories(repository);
    for (const char* name :
         {"CMakeLists.txt", "LICENSE", "cmake-modules", "docs", "runtime", "tool"})
      fs::copy(source_path(name), repository / name, fs::copy_options::recursive);
    const Environment plain = {{"GIT_CONFIG_GLOBAL", "/dev/null"}, {"GIT_CONFIG_NOSYSTEM", "1"}};
    must_run({"git", "init", "-b", "main", repository}, plain);
    must_run({"git", "-C", repository, "add", "."}, plain);
    must_run({"git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.com",
              "commit", "-m", "Snapshot"},
             plain);
  }

  const Arguments examples = {"adopt", "load_file", "typed"};
};

TEST_F(Inclusion, EachExampleBuildsAloneAgainstTheInstalledPackage) {
  for (const std::string& name : examples) {
    must_run({cmake, "-S", source_path("examples") / name, "-B", built(name), "-G", generator,
              "-DCMAKE_PREFIX_PATH=" + prefix().string()});
    must_run({cmake, "--build", built(name)});
  }
  expect_examples_to_work();
}

// The only test that builds the tool again.
TEST_F(Inclusion, TheExamplesBuildThroughFetchContent) {
  make_repository(path("repository"));
  fs::remove_all(prefix());
  std::string project = R"(cmake_minimum_required(VERSION 3.25)
    project(user C CXX CUDA)
    include(FetchContent)
    FetchContent_Declare(cubinet GIT_REPOSITORY "${url}" GIT_TAG main OVERRIDE_FIND_PACKAGE)
    FetchContent_MakeAvailable(cubinet)
  )";
  for (const std::string& name : examples)
    project += "add_subdirectory(\"${examples}/" + name + "\" " + name + ")\n";
  write(source("CMakeLists.txt"), project);

  const Outcome first = configure({"-Durl=file://" + path("repository").string(),
                                   "-Dexamples=" + source_path("examples").string()});
  ASSERT_THAT(first, ExitsWith(0));
  EXPECT_THAT(first.out, HasSubstr("building the planner"));
  EXPECT_THAT(configure().out, Not(HasSubstr("building the planner")));
  ASSERT_THAT(build(), ExitsWith(0));
  EXPECT_THAT(
      must_run({built("_deps/cubinet-build/bin/cubinet"), "cache", "stats"}),
      testing::AllOf(HasSubstr(" 0  run by plain nvcc"), Not(HasSubstr(" 0  staged compiles"))));
  expect_examples_to_work();

  must_run({cmake, "--install", built(""), "--prefix", path("installed")});
  EXPECT_FALSE(fs::exists(path("installed"))) << "cubinet adds nothing to the user's install";
}

// The tool is not built, so its libraries are not looked for: the same as for the runtime alone.
TEST_F(Inclusion, ACrossBuildWithAddSubdirectoryUsesTheHostsTool) {
  write(source("main.c"),
        "#include <cubinet/cubinet.h>\nint main(void) { return !cubinet_version(); }");
  write(source("CMakeLists.txt"), R"(cmake_minimum_required(VERSION 3.25)
    project(user C CUDA)
    add_subdirectory("${cubinet}" cubinet)
    add_executable(app main.c k.cu)
    target_link_libraries(app PRIVATE cubinet::runtime)
    cubinet_target(app GPUS "Jetson AGX Orin" PTX none))");
  ASSERT_THAT(configure({"-Dcubinet=" + source_path("").string(), "-DCMAKE_SYSTEM_NAME=Linux",

                         "-DCUBINET_EXECUTABLE=" + (prefix() / "bin/cubinet").string()}),
              ExitsWith(0));
  const std::string cache = read_file(built("CMakeCache.txt"));
  for (const char* part : {"LLVM", "Clang_DIR", "libarchive", "fmt_DIR", "CUDAToolkit"})
    EXPECT_THAT(cache, Not(HasSubstr(part)));
  EXPECT_THAT(commands(), HasSubstr("moved prefix/bin/cubinet-launch"));
  must_run({cmake, "--build", built(""), "--target", "CMakeFiles/app.dir/k.cu.o"});
  EXPECT_THAT(images_in(built("CMakeFiles/app.dir/k.cu.o")), testing::ElementsAre("sm_87.cubin"));
}

}  // namespace
}  // namespace cubinet::test
