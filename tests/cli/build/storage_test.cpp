// `--storage compact`, and the commands that read what it gives.
#include <nlohmann/json.hpp>

#include "cli/build/building.h"
#include "formats/bundle/writer.h"

namespace cubinet::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class CompactBuild : public Building {
 protected:
  CompactBuild() { write("k.cu", kernel_storing("1")); }

  void build_as(const std::string& storage, const Arguments& options = {},
                const Arguments& flags = {}) const {
    ASSERT_THAT(build(Arguments{"k.cu", "--arch", "80-real;90", "--name", "ops", "--storage",
                                storage, "-o", storage + ".cubinet"} +
                      options + Arguments{"--", no_runtime} + flags),
                ExitsWith(0));
  }

  json images_in(const std::string& file) const {
    const Outcome outcome = cubinet({"inspect", file, "--kernels", "--json"});
    EXPECT_THAT(outcome, ExitsWith(0));
    const json report = json::parse(outcome.out);
    EXPECT_EQ(report["diagnostics"], json::array());
    EXPECT_EQ(report["files"][0]["modules"].size(), 1);
    return report["files"][0]["modules"][0]["images"];
  }

  void embed_and_compile() const {
    ASSERT_THAT(cubinet({"embed", "compact.cubinet", "--source", "ops.c", "--header", "ops.h"}),
                ExitsWith(0));
    must_run({"cc", "-c", "-fPIC", "-I", source_path("runtime/include"), "ops.c"});
  }
};

TEST_F(CompactBuild, ExtractsToTheFatbinsThatNvccWritesWithoutCompression) {
  build_as("compact");
  ASSERT_THAT(cubinet({"extract", "compact.cubinet", "-o", "out"}), ExitsWith(0));
  for (const std::string target : {"sm_80", "sm_90", "compute_90"}) {
    must_run({compiler, "-fatbin", "--no-compress", no_runtime, "k.cu",
              "-gencode=arch=compute_" + target.substr(target.size() - 2) + ",code=" + target});
    const auto dump = [&](const std::string& file) {
      return must_run({oracle("cuobjdump"), "-sass", "-ptx", file});
    };
    EXPECT_EQ(dump("out/k." + target + ".fatbin"), dump("k.fatbin"));
  }
}

TEST_F(CompactBuild, IsWhatAStandardBundleBecomesOnceNvccsCompressionIsUndone) {
  for (const char* version : {"12.4", "13.0"}) {  // LZ4 and zstd
    build_as("compact", {"--nvcc", nvcc(version)}, {"-Xfatbin=-compress-all"});
    build_as("standard", {"--nvcc", nvcc(version)}, {"-Xfatbin=-compress-all"});
    const formats::BundleFile standard(path("standard.cubinet"));
    for (const Image* image : standard.view().images())
      ASSERT_NE(image->traits.compression, Compression::none);
    Manifest manifest = standard.manifest();
    manifest.storage = Storage::compact;
    formats::write_bundle(path("converted"), manifest,
                          [&](size_t i) { return standard.fatbin(*standard.view().images()[i]); });
    EXPECT_TRUE(read("converted") == read("compact.cubinet")) << version;
  }
}

TEST_F(CompactBuild, ServesADriverThatCannotReadZstd) {
  configure("storage = \"compact\"\n[[module]]\nsource = \"k.cu\"\n");
  const Arguments options = {"cubinet.toml", "--gpu", "A100@580", "--nvcc", nvcc("12.9")};
  EXPECT_THAT(cubinet(Arguments{"plan"} + options).out, HasSubstr("Compression: none; storage is"));
  ASSERT_THAT(build(options), ExitsWith(0));
  EXPECT_EQ(manifest().storage, Storage::compact);
  EXPECT_THAT(formats::BundleFile(path("ops.cubinet")).view().head().manifest_json,
              HasSubstr("\"least_driver\":525"));
  EXPECT_THAT(cubinet({"check", "ops.cubinet", "--gpu", "A100@525"}), ExitsWith(0));

  ASSERT_THAT(build(options + Arguments{"--storage", "standard"}), ExitsWith(0));
  EXPECT_EQ(manifest().storage, Storage::standard);
}

TEST_F(CompactBuild, IsAuditedAsTheStandardFormIs) {
  build_as("standard");
  build_as("compact");
  json standard = images_in("standard.cubinet");
  json compact = images_in("compact.cubinet");
  ASSERT_EQ(compact.size(), 3);
  for (json* images : {&standard, &compact})
    for (json& image : *images)
      for (const char* key : {"size", "expanded_size", "compression"}) image.erase(key);
  EXPECT_EQ(compact, standard);
  EXPECT_THAT(cubinet({"inspect", "compact.cubinet"}).out, HasSubstr("compression   compact"));
  EXPECT_THAT(cubinet({"diff", "standard.cubinet", "compact.cubinet"}), ExitsWith(0));
  EXPECT_THAT(cubinet({"check", "compact.cubinet", "--gpu", "B200"}), ExitsWith(0));
  EXPECT_THAT(cubinet({"check", "compact.cubinet", "--gpu", "T4"}), ExitsWith(1));
}

TEST_F(CompactBuild, IsFoundHoweverItIsEmbeddedOrPacked) {
  build_as("compact");
  embed_and_compile();
  must_run({"cc", "-shared", "-s", "-Wl,--gc-sections", "ops.o", "-o", "libops.so"});
  must_run({"ar", "rc", "libops.a", "ops.o"});
  std::string no_sections = read("libops.so");
  no_sections.replace(40, 8, 8, '\0').replace(60, 4, 4, '\0');
  write("no-sections.so", no_sections);
  must_run({"ld", "-r", "-b", "binary", "compact.cubinet", "-o", "as-data.o"});
  write("blob", "some other data" + read("compact.cubinet") + "and more");
  must_run({"tar", "czf", "blob.tar.gz", "blob"});

  const json expected = images_in("compact.cubinet");
  for (const char* file :
       {"ops.o", "libops.so", "libops.a", "no-sections.so", "as-data.o", "blob.tar.gz"})
    EXPECT_EQ(images_in(file), expected) << file;

  ASSERT_THAT(cubinet({"extract", "compact.cubinet", "-o", "alone"}), ExitsWith(0));
  ASSERT_THAT(cubinet({"extract", "libops.so", "-o", "embedded"}), ExitsWith(0));
  EXPECT_THAT(run({"diff", "-r", "alone", "embedded"}), ExitsWith(0));
}

TEST_F(CompactBuild, LeavesCuobjdumpAbleToReadTheRestOfALibrary) {
  build_as("compact");
  embed_and_compile();
  write("other.cu", "__global__ void other() {}\n");
  must_run({compiler, "-c", "-Xcompiler=-fPIC", "-gencode=arch=compute_86,code=sm_86", "other.cu"});
  must_run({"cc", "-shared", "ops.o", "other.o", "-o", "libboth.so"});
  EXPECT_THAT(must_run({oracle("cuobjdump"), "-lelf", "libboth.so"}), HasSubstr("sm_86"));
}

TEST_F(CompactBuild, DamageOrLossNeverPassesTheAudit) {
  build_as("compact");
  embed_and_compile();
  const std::string bundle = read("compact.cubinet");
  const std::string_view payload = BundleView(bundle).payload();
  for (const char* file : {"compact.cubinet", "ops.o"}) {
    std::string bytes = read(file);
    bytes.at(bytes.find(payload) + 20) ^= 1;
    write("damaged", bytes);
    const Outcome outcome = cubinet({"check", "damaged", "--gpu", "A100"});
    EXPECT_THAT(outcome, ExitsWith(2));
    EXPECT_THAT(outcome.err, HasSubstr("does not match its checksum"));
  }
  must_run({"cc", "-shared", "ops.o", "-o", "libops.so"});
  must_run({"objcopy", "--only-keep-debug", "libops.so", "emptied.so"});
  EXPECT_THAT(cubinet({"check", "emptied.so", "--gpu", "A100"}), Not(ExitsWith(0)));
}

TEST_F(CompactBuild, AnUnknownStorageOrOneWithoutABundleIsRefused) {
  configure("storage = \"compat\"\n[[module]]\nsource = \"k.cu\"\n");
  EXPECT_THAT(build().err, AllOf(HasSubstr("CB0105"), HasSubstr("compact")));
  EXPECT_THAT(build({"cubinet.toml", "--storage", "tiny"}), ExitsWith(2));
  EXPECT_THAT(cubinet({"plan", "--gpu", "A100", "--storage", "compact"}), ExitsWith(2));
}

}  // namespace
}  // namespace cubinet::test
