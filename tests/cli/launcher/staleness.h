// A warm cache, behind which a test changes one thing.
#pragma once

#include "cli/launcher/compiling.h"
#include "util/text.h"

namespace cubinet::test {

class Staleness : public Compiling {
 protected:
  Staleness() { write("k.cu", "#include \"lib/value.h\"\n" + kernel_storing("VALUE")); }

  void define(const fs::path& header, int value) const {
    write(header, "#define VALUE " + std::to_string(value) + '\n');
  }
  void link(const fs::path& name, const fs::path& target) const {
    fs::create_directories(path(name).parent_path());
    fs::remove(path(name));
    fs::create_symlink(path(target), path(name));
  }
  // GCC's own specs, with flags added for the compiler proper.
  void write_specs(const fs::path& name, const std::string& flags) const {
    write(name, replace_all(must_run({"gcc", "-dumpspecs"}), "*cc1:\n", "*cc1:\n" + flags + ' '));
  }
  void warm(const Arguments& flags) {
    arguments =
        Arguments{"-fatbin", no_runtime, "k.cu", "-gencode=arch=compute_80,code=sm_80"} + flags;
    expect_miss_then_hit(arguments);
    before = read("out");
  }
  void expect_new_output() {
    EXPECT_EQ(expect_as_nvcc(arguments), Way::staged);
    EXPECT_FALSE(std::exchange(before, read("out")) == read("out")) << "the change had no effect";
  }
  // Runs shell commands between the preprocessor and cicc.
  void expect_race_is_not_cached(const std::string& commands) {
    const fs::path host =
        write_host_compiler(":", "if rm race 2>/dev/null; then " + commands + "; fi");
    const Arguments racing{"-cubin", "-MD", no_runtime, "k.cu", "-Iinc", "-ccbin", host};
    environment["CUBINET_JOBS"] = "1";  // so that the device's pass comes first
    write("race", "");
    ASSERT_THAT(launch(racing), ExitsWith(0));
    ASSERT_EQ(count("staged compiles"), 1) << cubinet({"cache", "stats"}).out;
    EXPECT_EQ(expect_as_nvcc(racing), Way::staged);
    EXPECT_FALSE(read("out") == read("k.cubin")) << "the race had no effect";
    EXPECT_EQ(expect_as_nvcc(racing), Way::direct_hit) << "only the race may prevent a hit";
  }

  Arguments arguments;
  std::string before;
};

}  // namespace cubinet::test
