// Files that are neither a source nor an image that a bundle can hold.
#include <random>

#include "cli/prebuilt/prebuilding.h"
#include "harness/saved_text.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Refusal : public Prebuilt {
 protected:
  void expect_refused(const std::string& file, const std::string& cause) const {
    const Outcome outcome = build({"A100"}, {file});
    EXPECT_THAT(outcome, ExitsWith(2)) << file;
    EXPECT_THAT(outcome.err, AllOf(testing::StartsWith("error[CB0115]"), HasSubstr(cause),
                                   HasSubstr("help:"), testing::SizeIs(testing::Lt(400))));
  }
  void expect_refused(const std::string& file, const std::string& bytes,
                      const std::string& cause) const {
    write(file, bytes);
    expect_refused(file, cause);
  }
  static std::string noise(unsigned seed) {
    std::minstd_rand random(seed);
    std::string bytes(50'000, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    return bytes;
  }
};

TEST_F(Refusal, NamesWhatElseAFileIs) {
  write("host.c", "int x;\n");
  must_run({"cc", "-c", "-fPIC", "host.c"});
  must_run({"cc", "-shared", "host.o", "-o", "host.so"});
  must_run({"ar", "rc", "host.a", "host.o"});
  ASSERT_THAT(build({"A100"}, {cubin("80")}), ExitsWith(0));
  expect_refused("host.o", "is an object file");
  expect_refused("host.so", "a shared library");
  expect_refused("host.a", "is a static library");
  expect_refused("old.cu", read("ops.cubinet"), "is a bundle");
  expect_refused("noise.cu", noise(1), "is binary data");
  expect_refused("wide.cu", utf16("__global__ void k() {}\n", true), "UTF-16");
  expect_refused("k.cubin", "", "is empty");
  expect_refused("k.ptx", "__global__ void k() {}\n", "is not a cubin, PTX or fatbin");
  expect_refused("k.cubin", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull");
  expect_refused("k.txt", must_run({oracle("cuobjdump"), "-ptx", fatbin({"compute_80"})}),
                 "is a listing from cuobjdump");
}

TEST_F(Refusal, NoticesACutOrDamage) {
  const std::string container = read(fatbin({"sm_80"}, "13.0", {"--compress=false"}));
  for (const std::string& whole : {read(cubin("80")), container, ptx_for("80")})
    for (const size_t size : {size_t{22}, whole.size() / 2, whole.size() - 3})
      if (size != 22 || whole[0] != '/')
        expect_refused("cut", whole.substr(0, size), "cut short or damaged");
  expect_refused("cut", ".version 8.0\n.tar", "cut short or damaged");

  const auto with_byte = [&](size_t at, char value) {
    return std::string(container).replace(at, 1, 1, value);
  };
  expect_refused("kind", with_byte(16, 0x44), "an entry of kind 68");
  expect_refused("target", with_byte(16 + 28, 86), "its sm_86 entry holds code for sm_80");
  expect_refused("twice", container + container, "is 2 fatbins end to end");
  expect_refused("none", container.substr(0, 8) + std::string(8, '\0'), "with no images");
  expect_refused(fatbin({"sm_80", "sm_80"}), "has two images for sm_80");
}

TEST_F(Refusal, TakesOnlyCodeThatTheRuntimeCanLoadAsItIs) {
  expect_refused(cubin("80", "13.0", {"--compile-only"}), "is relocatable code");
  const auto compile = [&](const Arguments& options) {
    must_run(Arguments{nvcc(newest_toolkit), "k.cu", "-o", "out"} + options);
    return "out";
  };
  source();
  expect_refused(compile({no_runtime, "-fatbin", "-rdc=true", "-arch=compute_80"}), "relocatable");
  expect_refused(compile({no_runtime, "-fatbin", "-rdc=true", "-arch=lto_80"}), "has LTO-IR");
  expect_refused(compile({no_runtime, "-ltoir", "-dlto", "-arch=sm_80"}), "LTO-IR");
  expect_refused(compile({no_runtime, "-fatbin", "--concat", "-Xfatbin=-compress-all",
                          "-gencode=arch=compute_80,code=[sm_80,sm_86]"}),
                 "`--concat`");
  write("k.cu", "__tile_global__ void k() {}\n");
  const Arguments tile{"-std=c++20", "--enable-tile", "-arch=sm_80"};
  expect_refused(compile(tile + Arguments{"-tilebc"}), "is Tile IR");
  expect_refused(compile(tile + Arguments{"-tilecubin"}), "has tile kernels");
  expect_refused(compile(tile + Arguments{"-tilefatbin"}), "the runtime cannot launch");
}

TEST_F(Refusal, ShowsLittleOfWhatACompilerSaysAboutIncludedBinaryData) {
  write("noise.bin", noise(2));
  for (const std::string& header : {cubin("80"), std::string("noise.bin")}) {
    write("k.cu", "#include \"" + header + "\"\n");
    const Outcome outcome = build({"A100"}, {"k.cu", "--", no_runtime});
    EXPECT_THAT(outcome, ExitsWith(1));
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(header), HasSubstr("binary data as text"),
                                   testing::SizeIs(testing::Lt(2000))));
  }
}

TEST_F(Refusal, LeavesASourceWithAStrayByteToTheCompiler) {
  write("k.cu", std::string("int x;\0\n", 8) + "int y = undeclared;\n");
  EXPECT_THAT(build({"A100"}, {"k.cu", "--", no_runtime}).err,
              HasSubstr("\"undeclared\" is undefined"));
}

}  // namespace
}  // namespace cubinet::test
