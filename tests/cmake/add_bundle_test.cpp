#include "project.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::StartsWith;
using AddBundle = Project;

const std::string& toolkit_of(const Manifest& manifest) {
  return manifest.modules.at(0).variants.at(0).toolkit;
}

// CMake wraps its messages.
std::string on_one_line(std::string_view text) {
  const auto words = split(text, " \n");
  return join({words.begin(), words.end()}, " ");
}

TEST_F(AddBundle, ServesAProjectWithOnlyCxxAndExposesTheFile) {
  write_app_project("CXX", R"(
    cubinet_add_bundle(ops GPUS A100 "RTX 4090" SOURCES k.cu SHARED_RUNTIME)
    file(GENERATE OUTPUT where CONTENT "$<TARGET_PROPERTY:ops,CUBINET_BUNDLE>"))",
                    "main.cpp");
  ASSERT_THAT(configure(), ExitsWith(0));
  EXPECT_THAT(targets_of(build_and_run()), IsSupersetOf({"sm_80", "sm_89"}));
  EXPECT_TRUE(read_file(read_file(built("where"))) == must_run({built("app")}));
  EXPECT_THAT(must_run({"readelf", "-d", built("app")}), HasSubstr("libcubinet.so.1"));
}

TEST_F(AddBundle, LinksTheDecoderExactlyWhileTheConfigAsksForCompactStorage) {
  write_app_project("C", R"(cubinet_add_bundle(ops CONFIG cubinet.toml NO_SCAN)
    add_link_options(LINKER:--no-as-needed))");
  const auto write_config = [&](const std::string& line) {
    write(source("cubinet.toml"), "[bundle]\nname = 'ops'\narchitectures = '80-real'\n" + line +
                                      "\n[[module]]\nsource = 'k.cu'\n");
  };
  write_config("# storage = 'compact'");
  ASSERT_THAT(configure(), ExitsWith(0));
  EXPECT_EQ(build_and_run().storage, Storage::standard);
  EXPECT_THAT(must_run({"readelf", "-d", built("app")}), testing::Not(HasSubstr("zstd")));
  write_config("storage = \"compact\"");
  EXPECT_EQ(build_and_run().storage, Storage::compact);
}

TEST_F(AddBundle, TakesGeneratedSourcesRelativeIncludesAndGeneratorExpressions) {
  write(source("fleet.toml"), "[pools.a]\ngpu = 'H100'\n");
  write(source("my include/name.h"), "static_assert(sizeof TEXT == sizeof \"a b\");\n");
  write(source("k.in"), "#include <name.h>\n__global__ void NAME() {}\n");
  write_app_project("C", R"(
    set(made "${CMAKE_CURRENT_BINARY_DIR}/made.cu")
    add_custom_command(OUTPUT "${made}" VERBATIM
      COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/k.in" "${made}")
    cubinet_add_bundle(ops FLEET fleet.toml SOURCES "${made}" FLAGS
      "-Imy include" [[-DTEXT="a b"]] $<$<CONFIG:Debug>:-DNAME=debug> $<$<CONFIG:Release>:-bad>))");
  ASSERT_THAT(configure({"-DCMAKE_BUILD_TYPE=Debug"}), ExitsWith(0));
  EXPECT_THAT(kernels_of(build_and_run()), ElementsAre("debug"));
}

TEST_F(AddBundle, EmbedsThroughLibrariesThatNeverMentionTheBundleEvenUnderLto) {
  write(source("empty.c"), "int nothing;\n");
  write_project("C", R"(
    set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
    cubinet_add_bundle(my-ops ARCHITECTURES 86-real SOURCES k.cu)
    add_library(inner STATIC empty.c)
    target_link_libraries(inner PRIVATE my-ops)
    add_library(outer SHARED empty.c)
    target_link_libraries(outer PRIVATE inner)
    target_link_options(outer PRIVATE LINKER:--gc-sections -s))");
  ASSERT_THAT(configure(), ExitsWith(0));
  ASSERT_THAT(build(), ExitsWith(0));
  EXPECT_THAT(must_run({oracle("cuobjdump"), "-lelf", built("libouter.so")}), HasSubstr("sm_86"));
}

TEST_F(AddBundle, UsesTheProjectsCudaAndHostCompilersUnlessNvccIsGiven) {
  const fs::path host = write("host/g++", "#!/bin/sh\nexec g++ -DNAME=by_our_host \"$@\"\n");
  fs::permissions(host, fs::perms::owner_all);
  write(source("k.cu"), "__global__ void NAME() {}\n");
  write_app_project("C CUDA", "cubinet_add_bundle(ops ARCHITECTURES 80-real SOURCES k.cu ${more})");
  ASSERT_THAT(configure({"-DCMAKE_CUDA_COMPILER=" + nvcc("12.9").string(),
                         "-DCMAKE_CUDA_HOST_COMPILER=" + host.string()}),
              ExitsWith(0));
  const Manifest manifest = build_and_run();
  EXPECT_THAT(toolkit_of(manifest), StartsWith("12.9."));
  EXPECT_THAT(kernels_of(manifest), ElementsAre("by_our_host"));

  ASSERT_THAT(configure({"-Dmore=NVCC;" + nvcc("12.4").string()}), ExitsWith(0));
  EXPECT_THAT(toolkit_of(build_and_run()), StartsWith("12.4."));
}

TEST_F(AddBundle, SaysWhatIsWrongWithACall) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"CONFIG cubinet.toml", "the target's name must come first"},
      {"ops k.cu GPUS A100", "unknown argument `k.cu`"},
      {"ops SOURCES k.cu", "give one of CONFIG, FLEET, GPUS, ARCHITECTURES"},
      {"ops FLEET \"\" SOURCES k.cu", "FLEET needs a value"},
      {"ops GPUS A100 SOURCES k.cu NVCC \"\"", "NVCC needs a value"},
      {"ops GPUS A100 SOURCES \"\"", "SOURCES needs a value"},
      {"ops GPUS SOURCES k.cu", "GPUS needs a value"},
      {"ops GPUS A100 SOURCES k.cu STORAGE tiny", "give standard or compact"},
      {"ops GPUS A100", "SOURCES is missing"},
      {"ops GPUS A100 ARCHITECTURES 80 SOURCES k.cu", "GPUS and ARCHITECTURES cannot go together"},
      {"ops CONFIG cubinet.toml FLAGS -O3", "put them in cubinet.toml"},
      {"ops GPUS A100 SOURCES absent.cu", "SOURCES names `absent.cu`, but there is no"},
      {"ops FLEET absent.toml SOURCES k.cu", "FLEET names `absent.toml`, but there is no"},
      {"ops GPUS A100 SOURCES k.cu",
       "cubinet_add_bundle(ops): embedding needs the language C or CXX"},
  };
  for (const auto& [arguments, message] : mistakes) {
    write_project("NONE", "cubinet_add_bundle(" + arguments + ")");
    const Outcome outcome = configure();
    EXPECT_THAT(outcome, ExitsWith(1));
    EXPECT_THAT(on_one_line(outcome.err), HasSubstr(message));
  }
}

TEST_F(AddBundle, AnUnknownGpuStopsTheBuildWithTheToolsDiagnostic) {
  write_app_project("C", "cubinet_add_bundle(ops GPUS H1000 SOURCES k.cu)");
  ASSERT_THAT(configure(), ExitsWith(0));
  const Outcome outcome = build();
  EXPECT_FALSE(outcome.ok());
  EXPECT_THAT(outcome.out, testing::ContainsRegex("error\\[CB01[^\n]*H1000"));
}

TEST_F(AddBundle, TakesThePlannersPolicy) {
  write_app_project(
      "C",
      "cubinet_add_bundle(ops GPUS A100 L4 SOURCES k.cu COVER minimal PTX none ALLOW_JIT NO_SCAN)");
  ASSERT_THAT(configure(), ExitsWith(0));
  EXPECT_THAT(targets_of(build_and_run()), testing::ElementsAre("sm_80"));
}

}  // namespace
}  // namespace cubinet::test
