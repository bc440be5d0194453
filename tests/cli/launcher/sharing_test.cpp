// Checkouts share results exactly where their location does not reach the code.

#include "cli/launcher/compiling.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Checkouts : public Compiling {
 protected:
  // Returns arguments with absolute paths, as CMake writes them.
  Arguments enter(const std::string& checkout, const std::string& source) {
    folder = checkout + "/build";
    fs::create_directories(path(folder));
    write(checkout + "/inc/value.h", "#define VALUE 1\n");
    return {"-arch=sm_80", "-I" + path(checkout + "/inc").string(),
            write(checkout + "/src/k.cu", source)};
  }
};

TEST_F(Checkouts, ShareAnObjectAndGetTheirOwnPathsInWarningsAndDepfiles) {
  const std::string source =
      "#include <value.h>\n__global__ void k(int* p) { int unused; *p = VALUE; }\n";
  ASSERT_THAT(launch(enter("one", source) + Arguments{"-c", "-MD"}), ExitsWith(0));
  EXPECT_EQ(expect_as_nvcc(enter("the other", source) + Arguments{"-c"}), Way::direct_hit);
}

TEST_F(Checkouts, DoNotShareWhenAHeaderDiffers) {
  const std::string source = "#include <value.h>\n" + kernel_storing("VALUE");
  const Arguments lean{"-cubin", no_runtime};
  EXPECT_EQ(expect_as_nvcc(enter("one", source) + lean), Way::staged);
  const Arguments two = enter("two", source) + lean;
  EXPECT_EQ(expect_as_nvcc(two), Way::direct_hit);
  write("two/inc/value.h", "#define VALUE 2\n");
  EXPECT_EQ(expect_as_nvcc(two), Way::staged);
}

TEST_F(Checkouts, ACopyStillFollowsAnAbsoluteIncludeOfTheOriginal) {
  const std::string source =
      "#include \"" + path("one/inc/value.h").string() + "\"\n" + kernel_storing("VALUE");
  const Arguments lean{"-cubin", no_runtime};
  expect_miss_then_hit(enter("one", source) + lean);
  write("one/inc/value.h", "#define VALUE 2\n");
  EXPECT_EQ(expect_as_nvcc(enter("two", source) + lean), Way::staged);
}

TEST_F(Checkouts, DoNotShareLineInformationForASourceOutsideTheBaseDirectory) {
  for (const std::string checkout : {"one", "two"}) {
    enter(checkout, kernel_storing("1"));
    environment["CUBINET_BASE_DIR"] = path(folder);
    ASSERT_THAT(launch({"-ptx", no_runtime, "-lineinfo", "../src/k.cu"}), ExitsWith(0));
    EXPECT_THAT(read(folder / "k.ptx"), HasSubstr(path(checkout).string()));
  }
}

TEST_F(Checkouts, ShareUnderAPrefixMapOnlyIfItHidesTheWholeCheckout) {
  const auto compile_in = [&](const std::string& checkout, const std::string& map) {
    return expect_as_nvcc(enter(checkout, kernel_storing("__FILE__[*p]")) +
                          Arguments{"-ptx", no_runtime, "-Xcompiler=" + map + "=/src"});
  };
  for (const std::string& map :
       {"-ffile-prefix-map=" + path("").string(), "-fmacro-prefix-map=" + path("check").string()}) {
    compile_in("checkout1", map);
    EXPECT_EQ(compile_in("checkout2", map), Way::staged);
  }
  compile_in("one", "-ffile-prefix-map=" + path("one").string());
  EXPECT_EQ(compile_in("two", "-ffile-prefix-map=" + path("two").string()), Way::direct_hit);
}

TEST_F(Checkouts, DoNotShareWhatOnlyOnesPrefixMapRenames) {
  for (const std::string deps : {"one-deps", "two-deps"}) {
    write(deps + "/name.h", "__attribute__((device)) const char name[] = __FILE__;\n");
    for (const std::string checkout : {"one", "two"})
      expect_as_nvcc(
          enter(checkout, "#include <name.h>\n" + kernel_storing("name[*p]")) +
          Arguments{"-ptx", no_runtime, "-I", path(deps),
                    "-Xcompiler=-ffile-prefix-map=" + path(checkout).string() + "=/src"});
  }
}

struct Leak {
  std::string name;
  std::string source;
  Arguments flags;

  friend void PrintTo(const Leak& leak, std::ostream* stream) { *stream << leak.name; }
};

std::vector<Leak> leaks() {
  const std::string plain = kernel_storing("1");
  const std::string hidden =
      "namespace { __attribute__((device)) int n; }\n" + kernel_storing("++n");
  return {{"FileMacro", kernel_storing("__FILE__[*p]"), {"-cubin", no_runtime}},
          {"LengthOfFileMacro", kernel_storing("sizeof __FILE__"), {"-cubin", no_runtime}},
          {"LineInformation", plain, {"-cubin", no_runtime, "-lineinfo"}},
          {"AnonymousNamespace", hidden, {"-cubin", no_runtime}},
          {"AnonymousNamespaceInPtx", hidden, {"-ptx", no_runtime}},
          {"HostDebugInformation", plain, {"-c", "-g"}},
          {"RelocatableCode", plain, {"-dc"}}};
}

class PathReachesCode : public Checkouts, public testing::WithParamInterface<Leak> {};
INSTANTIATE_TEST_SUITE_P(Launcher, PathReachesCode, testing::ValuesIn(leaks()));

TEST_P(PathReachesCode, SoCheckoutsDoNotShare) {
  const Leak& leak = GetParam();
  ASSERT_THAT(launch(enter("one", leak.source) + leak.flags + Arguments{"-MD"}), ExitsWith(0));
  const Arguments arguments = enter("another", leak.source) + leak.flags;
  if (leak.name != "HostDebugInformation") {
    EXPECT_EQ(expect_as_nvcc(arguments), Way::staged);
    return;
  }
  // nvcc's own object names its temporary folder.
  ASSERT_THAT(launch(arguments + Arguments{"-MD"}), ExitsWith(0));
  EXPECT_THAT(read(folder / "k.o"), HasSubstr(path("another").string()));
  EXPECT_THAT(read(folder / "k.o"), Not(HasSubstr(path("one").string())));
}

TEST_P(PathReachesCode, UnlessABaseDirectoryKeepsItOut) {
  const Arguments flags = GetParam().flags + Arguments{"-o", "out"};
  environment["CUBINET_BASE_DIR"] = path("one");
  ASSERT_THAT(launch(enter("one", GetParam().source) + flags), ExitsWith(0));

  environment["CUBINET_BASE_DIR"] = path("another");
  const Arguments arguments = enter("another", GetParam().source) + flags;
  ASSERT_THAT(launch(arguments), ExitsWith(0));
  EXPECT_EQ(count("direct hits"), 1);
  const std::string shared = read(folder / "out");
  fs::remove_all(cache_path());
  ASSERT_THAT(launch(arguments), ExitsWith(0));
  EXPECT_TRUE(read(folder / "out") == shared) << "a hit differs from a cold compile";
}

}  // namespace
}  // namespace cubinet::test
