#include "project.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Package = Project;

TEST_F(Package, NamesNoFolderOfTheMachineThatBuiltIt) {
  int files = 0;
  for (const auto& entry : fs::recursive_directory_iterator(prefix())) {
    if (entry.path().extension() != ".cmake") continue;
    ++files;
    const std::string text = read_file(entry);
    for (const fs::path& folder : {source_path(""), built_path(""), path("prefix")})
      EXPECT_THAT(text, Not(HasSubstr(folder.string()))) << entry;
  }
  EXPECT_GT(files, 0);
}

TEST_F(Package, AProjectWithOnlyCLinksEitherRuntimeWithoutTheTool) {
  install({"--component", "runtime"});
  ASSERT_FALSE(fs::exists(prefix() / "bin"));
  write(source("main.c"), R"(#include <cubinet/cubinet.h>
    #include <stdio.h>
    int main(void) {
      cubinet_bundle* bundle;
      return puts(cubinet_status_name(cubinet_bundle_open_memory("junk", 4, &bundle))) < 0;
    })");
  write_project("C", R"(
    foreach(runtime runtime runtime_shared)
      add_executable(${runtime} main.c)
      target_link_libraries(${runtime} PRIVATE cubinet::${runtime})
    endforeach())");
  ASSERT_THAT(configure(), ExitsWith(0));
  ASSERT_THAT(build(), ExitsWith(0));
  EXPECT_EQ(must_run({built("runtime")}), "CUBINET_ERROR_BAD_BUNDLE\n");
  EXPECT_EQ(must_run({built("runtime_shared")}), "CUBINET_ERROR_BAD_BUNDLE\n");
}

TEST_F(Package, WithoutTheToolABundleAsksForOne) {
  install({"--component", "runtime"});
  write_app_project("C",
                    "set(CMAKE_FIND_ROOT_PATH /nowhere)\n"
                    "set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM ONLY)\n"
                    "cubinet_add_bundle(ops ARCHITECTURES 80-real SOURCES k.cu)");
  const Outcome outcome = configure();
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err, HasSubstr("CUBINET_EXECUTABLE"));

  ASSERT_THAT(configure({"-DCUBINET_EXECUTABLE=" + built_path("bin/cubinet").string()}),
              ExitsWith(0));
  EXPECT_EQ(build_and_run().name, "ops");
}

TEST_F(Package, HasTheToolsVersionAndRefusesAnother) {
  write_project("NONE",
                "find_package(cubinet ${wanted} REQUIRED)\n"
                "message(STATUS \"cubinet ${cubinet_VERSION}\")");
  EXPECT_THAT(configure().out, HasSubstr(must_run({prefix() / "bin/cubinet", "--version"})));
  EXPECT_THAT(configure({"-Dwanted=99.0"}).err, HasSubstr("requested version \"99.0\""));
}

}  // namespace
}  // namespace cubinet::test
