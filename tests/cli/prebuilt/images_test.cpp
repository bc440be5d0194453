// What a bundle stores of a prebuilt file, judged by NVIDIA's tools and the simulated driver.
#include "cli/prebuilt/prebuilding.h"
#include "formats/fatbin.h"
#include "harness/saved_text.h"
#include "simulator.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Prebuilt, ACubinIsWrappedByteForByteAsFatbinaryDoes) {
  for (const char* toolkit : {"12.0", "12.9", "13.0", "13.5"}) {
    for (const std::string sm : {"80", "90", "90a", "100f", "120", "120a"}) {
      if (number_at_start(sm) >= 100 && toolkit == std::string_view("12.0")) continue;
      const std::string theirs = read(fatbin({"sm_" + sm}, toolkit, {"--compress=false"}));
      const std::string code = read("k.sm_" + sm + ".cubin");
      EXPECT_TRUE(formats::wrap_cubin(code) == theirs) << sm << " of " << toolkit;
    }
  }
}

// fatbinary also takes the comments and the indentation out of PTX.
TEST_F(Prebuilt, PtxIsWrappedAsFatbinaryDoes) {
  for (const std::string sm : {"80", "90a"}) {
    const std::string theirs = read(fatbin({"compute_" + sm}, "13.0", {"--compress=false"}));
    EXPECT_EQ(formats::wrap_ptx(expand(formats::read_fatbin(theirs).entries.at(0))), theirs);
  }
}

TEST_F(Prebuilt, CuobjdumpGetsBackWhatWentInAndTheDriverLaunchesIt) {
  write("k.ptx", ptx_for("100", "8.8"));
  for (const char* storage : {"--storage=standard", "--storage=compact"}) {
    ASSERT_THAT(build({"A100", "H100", "B200"},
                      {cubin("80", "12.4"), fatbin({"sm_90a"}), "k.ptx", storage}),
                ExitsWith(0));
    ASSERT_THAT(cubinet({"extract", "ops.cubinet", "-o", "out"}), ExitsWith(0));
    for (const std::string target : {"sm_80", "sm_90a"}) {
      const std::string said =
          must_run({oracle("cuobjdump"), "-xelf", "all", "out/k." + target + ".fatbin"});
      EXPECT_TRUE(read(split(said, " \n").back()) == read("k." + target + ".cubin")) << target;
    }
    EXPECT_THAT(must_run({oracle("cuobjdump"), "-ptx", "out/k.compute_100.fatbin"}),
                HasSubstr(ptx_for("100", "8.8").substr(3)));
    EXPECT_THAT(cubinet(Arguments{"check", "ops.cubinet"} + gpus({"A100@535", "H100", "B200"})),
                ExitsWith(0));
  }

  ASSERT_THAT(build({"A100", "H100", "B200"}, {"k.sm_80.cubin", "k.fatbin", "k.ptx"}),
              ExitsWith(0));
  for (const auto& [sm, target] : {std::pair(80, "sm_80"), {90, "sm_90a"}, {100, "compute_100"}}) {
    sim::configure({.gpus = {{sm}}, .ptxas = tool("ptxas")});
    const cubinet_launch launch{
        .struct_size = sizeof launch, .grid = {1, 1, 1}, .block = {1, 1, 1}};
    const uint64_t address = 0;
    const void* const argument = &address;
    const size_t size = sizeof address;
    EXPECT_EQ(cubinet_kernel_launch(open_kernel().get(), &launch, &argument, &size, 1), CUBINET_OK);
    EXPECT_THAT(sim::launches(), ElementsAre(testing::Field(&sim::Launch::target, target)));
  }
}

TEST_F(Prebuilt, IsCompressedOnlyAsThePoolsDriversCanRead) {
  const auto compression_for = [&](const std::string& pool, const std::string& file) {
    EXPECT_THAT(build({pool}, {file}), ExitsWith(0));
    return manifest().modules.at(0).variants.at(0).images.at(0).traits.compression;
  };
  EXPECT_EQ(compression_for("A100", cubin("80", "13.0")), Compression::zstd);
  EXPECT_EQ(compression_for("A100", cubin("80", "12.9")), Compression::none);
  EXPECT_EQ(compression_for("A100@550", "k.sm_80.cubin"), Compression::zstd);
  fatbin({"sm_80"}, "12.9", {"--compress-all", "--compress-mode=size"});
  EXPECT_EQ(compression_for("A100@535", "k.fatbin"), Compression::none);
  fatbin({"sm_80"}, "12.4", {"--compress-all"});
  EXPECT_EQ(compression_for("A100@535", "k.fatbin"), Compression::lz4);
}

TEST_F(Prebuilt, IsKnownByItsContentAndPtxHoweverItWasSaved) {
  write("k.cu", read(cubin("80")));
  ASSERT_THAT(build({"A100"}, {"k.cu"}), ExitsWith(0));
  EXPECT_THAT(targets(), ElementsAre("sm_80"));

  const std::string ptx = ptx_for("80");
  const std::string crlf = replace_all(ptx, "\n", "\r\n");
  write("k.txt", ptx);
  ASSERT_THAT(build({"A100"}, {"k.txt"}), ExitsWith(0));
  EXPECT_THAT(targets(), ElementsAre("compute_80"));
  const std::string expected = read("ops.cubinet");
  for (const std::string& form :
       {crlf, "\ufeff" + crlf, "\xff\xfe" + utf16(crlf, true), ptx + '\0'}) {
    write("elsewhere/k.txt", form);
    ASSERT_THAT(build({"A100"}, {"elsewhere/k.txt"}), ExitsWith(0));
    EXPECT_TRUE(read("ops.cubinet") == expected) << printable(form);
  }
}

TEST_F(Prebuilt, PtxMustAssemble) {
  write("k.ptx", ptx_for("80", "8.0", "barrier.cluster.arrive;\n"));
  const Outcome outcome = build({"A100"}, {"k.ptx"});
  EXPECT_THAT(outcome, ExitsWith(1));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("CB0403"), HasSubstr("ptxas k.ptx, line 10")));
}

TEST_F(Prebuilt, PtxMayBeNewerOrOlderThanTheToolkit) {
  write("k.ptx", ptx_for("80", "9.0"));
  ASSERT_THAT(build({"A100"}, {"k.ptx", "--nvcc", nvcc("12.0")}), ExitsWith(0));
  EXPECT_EQ(choice_for(80, "580"), "compute_80 of k.ptx");
  EXPECT_EQ(choice_for(80, "570"), "fails");

  write("k.ptx", ptx_for("100", "8.8"));
  EXPECT_THAT(build({"B200"}, {"k.ptx", "--nvcc", nvcc("12.0")}).err,
              AllOf(HasSubstr("CB0403"), HasSubstr("CUDA 12.9 or later")));

  write("k.ptx", ptx_for("52", "6.0"));
  ASSERT_THAT(build({"V100@535"}, {"k.ptx"}), ExitsWith(0));
  EXPECT_EQ(choice_for(70, "535"), "compute_52 of k.ptx");
}

TEST_F(Prebuilt, PtxIsLoweredForAnOlderDriver) {
  write("k.ptx", ptx_for("80", "9.2"));
  EXPECT_THAT(build({"A100@535"}, {"k.ptx"}).err, HasSubstr("is version 9.2, which needs"));
  ASSERT_THAT(build({"A100@535"}, {"k.ptx", "--lower-ptx"}), ExitsWith(0));
  EXPECT_EQ(choice_for(80, "535"), "compute_80 of k.ptx");
}

TEST_F(Prebuilt, CubinsAloneNeedNoToolkitAndGiveTheSameBytesWithout) {
  configure({cubin("80")});
  ASSERT_THAT(build({"A100"}), ExitsWith(0));
  const Environment broken{{"CUDACXX", "/nowhere/nvcc"}};
  ASSERT_THAT(cubinet({"build", "cubinet.toml", "--gpu=A100", "-o", "bare.cubinet"}, broken),
              ExitsWith(0));
  EXPECT_TRUE(read("bare.cubinet") == read("ops.cubinet"));
  EXPECT_THAT(cubinet({"plan", "cubinet.toml", "--gpu=A100"}, broken).out,
              HasSubstr("Toolkit: none is needed"));
  EXPECT_THAT(cubinet({"plan", "cubinet.toml", "--gpu=A100", "--json"}, broken).out,
              testing::ContainsRegex("\"prebuilt\": ?true"));
}

}  // namespace
}  // namespace cubinet::test
