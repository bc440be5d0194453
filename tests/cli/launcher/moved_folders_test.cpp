// Hits, and no wrong ones, when headers and sources lie in new folders each time.

#include "cli/launcher/compiling.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* library_header = R"(
  #include <cassert>
  inline const char* where() { return __FILE__; }
  __device__ inline int checked(int x) { assert(x > 0); return x; }
)";

class IsolatedBuild : public Compiling {
 protected:
  // As pip lays a build out. Returns the object.
  std::string build(const std::string& random, const Arguments& more = {},
                    const std::string& header = library_header, const std::string& host_code = "") {
    const fs::path headers = path("pip-build-env-" + random) / "overlay/include";
    const fs::path source = path(is_unpacked ? "pip-req-build-" + random : "project") / "csrc/k.cu";
    folder = "tmp" + random + ".build-temp";
    fs::create_directories(path(folder));
    write(headers / "lib.h", header);
    write_file_if_changed(source, R"(#include <lib.h>
      namespace { __global__ void k(int* p) { assert(p); *p = checked(*p); } }
      const char* run() { k<<<1, 1>>>(nullptr); return where(); })" +
                                      host_code);
    must_run({"sleep", "0.05"});
    EXPECT_THAT(
        launch(Arguments{"-arch=sm_80", "-I" + headers.native(), "-c", source, "-MD", "-o", "k.o"} +
               more),
        ExitsWith(0));
    EXPECT_THAT(read(folder / "k.d"), HasSubstr(headers / "lib.h"));
    return read(folder / "k.o");
  }

  bool is_unpacked = true;
};

TEST_F(IsolatedBuild, TheSecondIsAHitWithTheBytesThatItWouldHaveMade) {
  for (const Arguments& flags : {Arguments{}, Arguments{"-g", "-lineinfo"}}) {
    const uint64_t hits = count("direct hits");
    const std::string first = build("aaaa1111", flags);
    EXPECT_THAT(first, HasSubstr("/pip-build-env/overlay/include/lib.h"));
    EXPECT_THAT(first, Not(HasSubstr("aaaa1111")));
    EXPECT_TRUE(build("bbbb_222", flags) == first);
    EXPECT_EQ(count("direct hits"), hits + 1);
    must_run({built_path("bin/cubinet"), "cache", "clear"});
    EXPECT_TRUE(build("cccc3333", flags) == first);
  }
}

TEST_F(IsolatedBuild, ASourceThatStaysPutKeepsItsPathAndHits) {
  is_unpacked = false;
  const Arguments flags{"-g", "-lineinfo"};
  const std::string first = build("aaaa1111", flags);
  EXPECT_THAT(first, HasSubstr(path("project/csrc/k.cu")));
  build("bbbb2222", flags);
  EXPECT_EQ(count("direct hits"), 1);
  must_run({built_path("bin/cubinet"), "cache", "clear"});
  EXPECT_TRUE(build("cccc3333", flags) == first);
}

TEST_F(IsolatedBuild, AFolderThatAPersonNamedIsNotTakenForOne) {
  const fs::path source = write("build-env-cuda_130/k.cu", kernel_storing("sizeof __FILE__"));
  expect_miss_then_hit({no_runtime, "-ptx", source});
}

TEST_F(IsolatedBuild, AnEditCostsWhatItWouldInOneFolder) {
  const std::string first = build("aaaa1111");
  const uint64_t optimised = count("stage run: optimiser");
  build("bbbb2222", {}, library_header, "\nint more() { return 1; }");
  EXPECT_EQ(count("stage run: optimiser"), optimised);
  EXPECT_TRUE(build("cccc3333", {}, replace_all(library_header, "return x", "return -x")) != first);
  EXPECT_EQ(count("direct hits"), 0);
}

TEST_F(IsolatedBuild, AFolderThatAMacroNamesIsThisBuildsOwn) {
  for (const std::string random : {"aaaa1111", "bbbb2222"}) {
    const std::string data = path("pip-req-build-" + random) / "data";
    EXPECT_THAT(build(random, {"-DDATA=\"" + data + '"'}, library_header, "const char* d = DATA;"),
                HasSubstr(data));
  }
}

class MovedHeaders : public Compiling {
 protected:
  MovedHeaders() {
    folder = "src";
    write("src/k.cu", "#include <lib.h>\n" + kernel_storing("value"));
  }
  Way with_headers_in(const std::string& name, const std::string& header,
                      const Arguments& more = {}) const {
    write(name + "/lib.h", header);
    return expect_as_nvcc(Arguments{no_runtime, "-ptx", "-arch=sm_80", "-I" + path(name).native(),
                                    path(folder / "k.cu")} +
                          more);
  }
};

TEST_F(MovedHeaders, EqualHeadersInAnotherFolderAreAHit) {
  EXPECT_EQ(with_headers_in("env-a", "constexpr int value = 1;"), Way::staged);
  EXPECT_EQ(with_headers_in("env-b", "constexpr int value = 1;"), Way::direct_hit);
  EXPECT_EQ(with_headers_in("env-c", "constexpr int value = 2;"), Way::staged);
}

TEST_F(MovedHeaders, AFolderWhoseNameReachesTheCodeIsAMiss) {
  for (const char* header : {"constexpr int value = sizeof __FILE__;",
                             "constexpr int value = __builtin_strlen(__builtin_FILE());"}) {
    with_headers_in("short", header);
    EXPECT_EQ(with_headers_in("much-longer", header), Way::staged) << header;
  }
  with_headers_in("short", "constexpr int value = 1;", {"-lineinfo"});
  EXPECT_EQ(with_headers_in("much-longer", "constexpr int value = 1;", {"-lineinfo"}), Way::staged);
}

TEST_F(MovedHeaders, AFolderThatTheSourceReachesByItselfIsNotTakenToMove) {
  write("src/k.cu", "#include \"old/lib.h\"\n" + kernel_storing("value"));
  with_headers_in("src/old", "constexpr int value = 1;");
  write("src/old/lib.h", "constexpr int value = 2;");
  EXPECT_EQ(with_headers_in("src/copy", "constexpr int value = 1;"), Way::staged);
}

TEST_F(MovedHeaders, AnotherWayIntoTheOldFolderIsAMiss) {
  const std::string once =
      "#pragma once\n#ifdef value\n#undef value\n#define value 2\n#else\n"
      "#define value 1\n#endif\n";
  fs::create_symlink(path("one/lib.h"), path("src/link.h"));
  for (const std::string other : {"link.h", "../one/lib.h"}) {
    write("src/k.cu", "#include <lib.h>\n#include \"" + other + "\"\n" + kernel_storing("value"));
    with_headers_in("one", once);
    EXPECT_EQ(with_headers_in("two", once), Way::staged) << other;
  }

  write("src/k.cu", "#define S(x) #x\n#define P(x) S(x)\n#include P(ROOT/one/lib.h)\n" +
                        kernel_storing("value"));
  fs::remove(path("src/link.h"));
  const Arguments root{"-DROOT=" + path("").parent_path().native()};
  with_headers_in("one", "#define value 1", root);
  write("one/lib.h", "#define value 3");
  EXPECT_EQ(with_headers_in("two", "#define value 1", root), Way::staged);
}

}  // namespace
}  // namespace cubinet::test
