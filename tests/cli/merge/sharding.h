// Builds on "machines": folders that each have a checkout and a cache of their own.
#pragma once

#include <fmt/core.h>

#include <map>

#include "cli/launcher/compiling.h"
#include "formats/bundle/bundle_file.h"

namespace cubinet::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Sharding : public Compiling {
 protected:
  // Copies `checkout` to the machine first. The output is named from the workspace.
  Outcome build_on(const std::string& machine, const std::string& output,
                   const Arguments& more = {}) {
    for (const auto& [name, text] : checkout) write(fs::path(machine) / name, text);
    folder = machine;
    environment["CUBINET_CACHE_DIR"] = cache_path() / machine;
    return run_here(Arguments{built_path("bin/cubinet"), "build", "-o", path(output)} + more +
                    arguments);
  }

  std::string shard(int index, int count, const Arguments& more = {}) {
    const std::string name = fmt::format("{}-of-{}", index, count);
    EXPECT_THAT(build_on(fmt::format("machine{}", index), name,
                         Arguments{"--shard", fmt::format("{}/{}", index, count)} + more),
                ExitsWith(0));
    return name;
  }

  Arguments shards(int count, const Arguments& more = {}) {
    Arguments names;
    for (int index = 1; index <= count; ++index) names.push_back(shard(index, count, more));
    return names;
  }

  // With no toolkit to be found.
  Outcome merge(const Arguments& inputs) const {
    return cubinet(Arguments{"merge", "-o", "ops.cubinet"} + inputs, {{"CUDACXX", "/none"}});
  }

  void expect_as_one_build(const Arguments& inputs, const Arguments& more = {}) {
    ASSERT_THAT(build_on("one machine", "whole/ops.cubinet", more), ExitsWith(0));
    ASSERT_THAT(merge(inputs), ExitsWith(0));
    EXPECT_TRUE(read("ops.cubinet") == read("whole/ops.cubinet"));
  }

  void expect_refusal(const Arguments& inputs, const std::string& code,
                      const std::string& words) const {
    const Outcome outcome = merge(inputs);
    EXPECT_THAT(outcome, ExitsWith(1));
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("error[" + code), HasSubstr(words)));
    EXPECT_FALSE(fs::exists(path("ops.cubinet")));
  }

  // For an A100 and an H100, with no fallback PTX.
  void configure(const std::string& modules) {
    checkout["fleet.toml"] = "[pools.old]\ngpu = \"A100\"\n[pools.new]\ngpu = \"H100\"\n";
    checkout["cubinet.toml"] = fmt::format(
        "[bundle]\nname = \"ops\"\nfleet = \"fleet.toml\"\nptx = \"none\"\nflags = [\"{}\"]\n{}",
        no_runtime, modules);
    arguments = {"cubinet.toml"};
  }

  std::map<std::string, std::string> checkout{{"k.cu", kernel_storing("1")}};
  Arguments arguments{"k.cu", "--gpu", "A100", "--gpu", "H100", "--ptx", "none", "--", no_runtime};
};

}  // namespace cubinet::test
