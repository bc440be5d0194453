// The built libraries, and programs on them with each real kind of driver.
#include <dlfcn.h>

#include <sstream>

#include "harness/workspace.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Library : public Workspace {
 protected:
  static Environment with_driver_in(const fs::path& folder) {
    return {{"LD_LIBRARY_PATH", folder}, {"CUDA_VISIBLE_DEVICES", ""}};
  }
  std::string probe(const Environment& environment) const {
    return must_run({PROBE, OPS_BUNDLE}, environment);
  }
};

TEST_F(Library, IsAtMost150KilobytesStripped) {
  must_run({"strip", "-o", "stripped.so", SHARED_RUNTIME});
  EXPECT_LE(fs::file_size(path("stripped.so")), 150'000);
}

TEST_F(Library, ExportsTheHeadersFunctionsAndNothingElse) {
  const std::string header = read_file(source_path("runtime/include/cubinet/cubinet.h"));
  std::vector<std::string> declared;
  for (size_t at = 0; (at = header.find("\nCUBINET_API ", at)) != std::string::npos;) {
    at = header.find('(', at);
    const size_t start = header.rfind(' ', at) + 1;
    declared.push_back(header.substr(start, at - start));
  }
  std::istringstream lines(must_run({"nm", "-D", "--defined-only", "-j", SHARED_RUNTIME}));
  std::vector<std::string> exported;
  for (std::string line; std::getline(lines, line);) exported.push_back(line);
  EXPECT_THAT(exported, testing::UnorderedElementsAreArray(declared));
  EXPECT_THAT(exported, AllOf(Not(testing::IsEmpty()), testing::Each(StartsWith("cubinet_"))));
}

TEST_F(Library, HasAVersionedSonameAndDoesNotLinkTheDriver) {
  EXPECT_THAT(must_run({"readelf", "-d", SHARED_RUNTIME}),
              AllOf(HasSubstr("[libcubinet.so.1]"), Not(HasSubstr("libcuda"))));
}

TEST_F(Library, CallsNothingThatEndsTheProcessAndUsesNoIostream) {
  const std::string imports = must_run({"nm", "-D", "--undefined-only", SHARED_RUNTIME});
  for (const char* name : {" exit@", " _exit@", " abort@", "__assert_fail", "ios_base"})
    EXPECT_THAT(imports, Not(HasSubstr(name)));
}

TEST_F(Library, WithNoDriverAProgramStartsAndLearnsWhereTheLoaderLooked) {
  // On a machine that has a driver, a file that is no library hides it.
  if (dlopen("libcuda.so.1", RTLD_LAZY)) write("nothing/libcuda.so.1", "");
  EXPECT_THAT(probe(with_driver_in(path("nothing"))),
              AllOf(StartsWith("CUBINET_ERROR_NO_DRIVER"), HasSubstr("kernel `count`"),
                    HasSubstr("libcuda.so.1"), HasSubstr(path("nothing").string()),
                    HasSubstr("help: install the NVIDIA driver")));
}

TEST_F(Library, TheLinkStubIsNamedWithItsPath) {
  const fs::path stub = write("stubs/libcuda.so.1", read_file(LINK_STUB));
  EXPECT_THAT(probe(with_driver_in(stub.parent_path())),
              AllOf(StartsWith("CUBINET_ERROR_STUB_DRIVER"), HasSubstr(stub.string())));
}

TEST_F(Library, AnotherLibraryUnderTheDriversNameIsNoDriver) {
  write("other.c", "int other;");
  must_run({C_COMPILER, "-shared", "other.c", "-o", "libcuda.so.1"});
  EXPECT_THAT(probe(with_driver_in(path(""))),
              AllOf(StartsWith("CUBINET_ERROR_NO_DRIVER"), HasSubstr("is not an NVIDIA driver")));
}

// The loader resolves every entry point before it starts the driver.
TEST_F(Library, TheRealDriverHasEveryEntryPointAndNoDevice) {
  EXPECT_THAT(probe(with_driver_in(real_libcuda().parent_path())),
              AllOf(StartsWith("CUBINET_ERROR_NO_DEVICE"), HasSubstr(real_libcuda().string())));
}

TEST_F(Library, ACProgramLaunchesOnTheSimulator) {
  EXPECT_THAT(probe({{"LD_LIBRARY_PATH", SIMULATOR_DIR}, {"CUBINET_SIM_TRACE", path("trace")}}),
              StartsWith("CUBINET_OK"));
  EXPECT_THAT(read("trace"), HasSubstr("count"));
}

TEST_F(Library, ACompactBundleSaysWhatToLinkAndThatWorks) {
  const Environment simulator = {{"LD_LIBRARY_PATH", SIMULATOR_DIR}};
  EXPECT_THAT(must_run({"readelf", "-d", SHARED_RUNTIME}), Not(HasSubstr("zstd")));
  EXPECT_THAT(must_run({PROBE, COMPACT_BUNDLE}, simulator),
              AllOf(StartsWith("CUBINET_ERROR_NO_DECODER"), HasSubstr("link cubinet::decoder"),
                    HasSubstr("`-u cubinet_decoder -lcubinet_decoder -lzstd`")));
  const std::string folder = fs::path(SHARED_RUNTIME).parent_path();
  must_run({C_COMPILER, source_path("tests/runtime/probe.c"), "-I", source_path("runtime/include"),
            "-L", DECODER_DIR, "-L", folder, "-Wl,-rpath," + folder, "-u", "cubinet_decoder",
            "-lcubinet_decoder", "-lzstd", "-lcubinet", "-o", "probe"});
  EXPECT_THAT(must_run({"./probe", COMPACT_BUNDLE}, simulator), StartsWith("CUBINET_OK"));
}

TEST_F(Library, TheDecoderOutlivesAPluginThatBroughtIt) {
  must_run({C_COMPILER, "-shared", "-L", DECODER_DIR, "-u", "cubinet_decoder", "-lcubinet_decoder",
            "-lzstd", SHARED_RUNTIME, "-o", "plugin.so"});
  ASSERT_NE(dlopen(SHARED_RUNTIME, RTLD_NOW), nullptr);
  void* plugin = dlopen(path("plugin.so").c_str(), RTLD_NOW);
  ASSERT_NE(plugin, nullptr) << dlerror();
  dlclose(plugin);
  EXPECT_NE(dlopen(path("plugin.so").c_str(), RTLD_NOW | RTLD_NOLOAD), nullptr);
}

TEST_F(Library, TheWrapperBuildsUnderNvccAndSharesTheRealDriverWithTheCudaRuntime) {
  must_run({nvcc(), "-std=c++17", "-Werror=all-warnings", "-I", source_path("runtime/include"),
            "-L", CUDA_LIBRARY_DIR, source_path("tests/runtime/with_cuda_runtime.cu"),
            STATIC_RUNTIME, "-o", "both"});
  EXPECT_EQ(must_run({"./both", OPS_BUNDLE}, with_driver_in(real_libcuda().parent_path())),
            "cudaErrorNoDevice\nCUBINET_ERROR_NO_DEVICE\n");
}

}  // namespace
}  // namespace cubinet::test
