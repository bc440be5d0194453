// Packages of real kernels, as the audit sees them and as a project with only the runtime does.
#include <nlohmann/json.hpp>

#include "harness/workspace.h"
#include "util/json.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Consumer : public Workspace {
 protected:
  void SetUp() override {
    fs::create_directories(path(""));
    fs::copy(source_path("examples/pipeline"), path("source"));
  }

  std::string tool(Arguments arguments) const {
    arguments.insert(arguments.begin(), built_path("bin/cubinet"));
    return must_run(arguments);
  }

  void build_bundle(const std::string& storage = "standard") const {
    tool({"build", "source/cubinet.toml", "--storage", storage, "--header", "ops.cubinet.hpp"});
  }

  void pack_per_pool(const std::string& package) const {
    fs::remove_all(path("pools"));
    tool({"prune", "ops.cubinet", "--fleet", "source/fleet.toml", "--per-pool", "-o", "pools"});
    Arguments arguments{"pack", "--header", "ops.cubinet.hpp", "-o", package};
    for (const fs::path& file : list_folder(path("pools"))) arguments.push_back(file);
    tool(arguments);
  }

  Outcome configure(const std::string& package_prefix, Arguments options = {}) const {
    if (!fs::exists(path("runtime")))
      must_run({CMAKE_PROGRAM, "--install", built_path(""), "--component", "runtime", "--prefix",
                path("runtime")});
    EXPECT_FALSE(fs::exists(path("runtime/bin")));
    options.insert(options.begin(), {CMAKE_PROGRAM, "-S", "source", "-B", "my build", "-GNinja",
                                     "-DCMAKE_PREFIX_PATH=" + path("runtime").string() + ';' +
                                         path(package_prefix).string()});
    return run(options, {{"CUDACXX", "/nonexistent"}});
  }

  void build() const { must_run({CMAKE_PROGRAM, "--build", "my build"}); }

  Outcome launch(const std::string& gpu, const std::string& search_path = "") const {
    return run({path("my build/pipeline")}, {{"LD_LIBRARY_PATH", SIMULATOR_DIR},
                                             {"CUBINET_SIM_GPUS", gpu},
                                             {"CUBINET_SIM_CUDA", "13020"},
                                             {"CUBINET_PATH", search_path}});
  }

  Arguments verdicts(const Arguments& inputs) const {
    Arguments arguments{"check", "--json", "--fleet", "source/fleet.toml", "--gpu", "V100"};
    arguments.insert(arguments.end(), inputs.begin(), inputs.end());
    const Json json = Json::parse(cubinet(arguments).out);
    Arguments found;
    for (const Json& pool : json["pools"]) found.push_back(pool["verdict"]);
    return found;
  }
};

TEST_F(Consumer, EmbedsACompactBundleFromAMovedPackageWithOnlyTheRuntime) {
  build_bundle("compact");
  tool({"pack", "ops.cubinet", "--header", "ops.cubinet.hpp", "-o", "ops.zip"});
  tool({"unpack", "ops.zip", "-o", "first"});
  fs::rename(path("first"), path("moved, café"));
  ASSERT_THAT(configure("moved, café"), ExitsWith(0));
  build();
  EXPECT_THAT(read("my build/build.ninja"),
              AllOf(Not(HasSubstr("nvcc")), Not(HasSubstr("scale.cu"))));

  fs::remove_all(path("moved, café"));
  EXPECT_EQ(launch("8.6").out, "Launched scale from the sm_80 image.\n");
  EXPECT_EQ(launch("9.0").out, "Launched scale from the sm_90 image.\n");
}

TEST_F(Consumer, FindsPerPoolBundlesOnTheSearchPath) {
  build_bundle("compact");
  pack_per_pool("ops.tar.gz");
  tool({"unpack", "ops.tar.gz"});
  ASSERT_THAT(configure("ops", {"-Dops_SHARED_RUNTIME=ON"}), ExitsWith(0));
  build();
  EXPECT_EQ(launch("7.5", "ops/bundles").out, "Launched scale from the sm_75 image.\n");
  EXPECT_EQ(launch("9.0", "ops/bundles").out, "Launched scale from the sm_90 image.\n");
  EXPECT_THAT(launch("7.0", "ops/bundles").err, HasSubstr("ops/bundles/ops.training.cubinet"));
  EXPECT_THAT(launch("9.0").err, HasSubstr("set CUBINET_PATH"));
}

// tar gives the new files the same time as the old ones.
TEST_F(Consumer, ACProgramIsRebuiltWhenTarReplacesThePackage) {
  write("source/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
    project(user C)
    find_package(kit ${wanted} REQUIRED)
    find_package(kit REQUIRED)
    add_executable(pipeline main.c)
    target_link_libraries(pipeline PRIVATE kit::my-ops))");
  write("source/main.c", R"(#include <stdio.h>
    #include "my-ops.cubinet.h"
    #include "release.h"
    int main(void) {
      cubinet_bundle* bundle;
      if (cubinet_bundle_open_embedded(&my_ops_cubinet, &bundle) != CUBINET_OK) return 1;
      return printf("%s %d", RELEASE, cubinet_bundle_pool(bundle, 0)->sm) < 0;
    })");
  const auto release = [&](const std::string& name, const std::string& gpu) {
    write("release.h", "#define RELEASE \"" + name + "\"\n");
    tool({"build", "source/scale.cu", "--gpu", gpu, "-o", "my-ops.cubinet"});
    tool({"pack", "my-ops.cubinet", "--header", "release.h", "--name", "kit", "--version", "1.4.0",
          "-o", "kit.tar.zst"});
    must_run({"tar", "xf", "kit.tar.zst"});
  };

  release("first", "A100");
  for (const char* version : {"1.5", "0.9", "1.0...<1.4"})
    EXPECT_THAT(configure("", {std::string("-Dwanted=") + version}).err, HasSubstr("1.4.0"))
        << version;
  ASSERT_THAT(configure("", {"-Dwanted=1.2"}), ExitsWith(0));
  build();
  EXPECT_EQ(launch("8.0").out, "first 80");
  release("second", "H100");
  build();
  EXPECT_EQ(launch("8.0").out, "second 90");
}

TEST_F(Consumer, TheAuditReadsAPackageAsItIs) {
  build_bundle();
  const Arguments expected{"native", "native", "native", "fails"};
  for (const std::string package : {"ops.tar.zst", "ops.tar.gz", "ops.zip"}) {
    tool({"pack", "ops.cubinet", "--version", "1.0", "-o", package});
    EXPECT_EQ(verdicts({package}), expected);
    EXPECT_THAT(tool({"inspect", package}), AllOf(HasSubstr("ops.cubinet"), HasSubstr("sm_75")));
    EXPECT_THAT(cubinet({"diff", package, "ops.cubinet"}), ExitsWith(0));
  }
  tool({"prune", "ops.cubinet", "--gpu", "H100", "-o", "less.cubinet"});
  tool({"pack", "less.cubinet", "--version", "2.0", "-o", "less.zip"});
  EXPECT_THAT(cubinet({"diff", "ops.tar.zst", "less.zip"}), ExitsWith(1));
}

TEST_F(Consumer, TheAuditJudgesEachPoolByThePerPoolFileThatItWouldOpen) {
  build_bundle();
  pack_per_pool("pools.zip");
  EXPECT_EQ(verdicts({"pools.zip"}), (Arguments{"native", "native", "native", "fails"}));
  for (const char* old : {"ops.cubinet", "pools.zip"})
    EXPECT_THAT(cubinet({"diff", old, "pools.zip", "--fleet", "source/fleet.toml"}), ExitsWith(0));

  // Under another name or in another folder, it is a bundle of its own that must run everywhere.
  fs::rename(path("pools/ops.training.cubinet"), path("pools/ops.old.cubinet"));
  EXPECT_EQ(verdicts({"pools"}), (Arguments{"partial", "partial", "partial", "fails"}));
  fs::rename(path("pools/ops.old.cubinet"), path("ops.training.cubinet"));
  EXPECT_EQ(verdicts({"pools", "ops.training.cubinet"})[0], "partial");
  EXPECT_THAT(cubinet({"diff", "pools.zip", "pools", "--fleet", "source/fleet.toml"}),
              ExitsWith(1));
}

TEST_F(Consumer, ANameMayHaveEveryCharacterThatPackAllows) {
  write("source/cubinet.toml",
        replace_all(read("source/cubinet.toml"), "\"ops\"", "\"my-ops.v2\""));
  tool({"build", "source/cubinet.toml", "--header", "ops.cubinet.hpp", "-o", "ops.cubinet"});
  tool({"pack", "ops.cubinet", "--header", "ops.cubinet.hpp", "--name", "2acme.c++-kit", "-o",
        "kit.zip"});
  tool({"unpack", "kit.zip"});
  write("source/CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.25)
    project(user CXX)
    find_package(2acme.c++-kit REQUIRED)
    add_executable(pipeline main.cpp)
    target_link_libraries(pipeline PRIVATE 2acme.c++-kit::my-ops.v2))");
  write("source/main.cpp", replace_all(read("source/main.cpp"), "ops::", "my_ops_v2::"));
  ASSERT_THAT(configure(""), ExitsWith(0));
  build();
  EXPECT_EQ(launch("9.0").out, "Launched scale from the sm_90 image.\n");
}

}  // namespace
}  // namespace cubinet::test
