// Which gaps look deliberate, and which files are excused.
#include "audit/environment.h"
#include "audit/judge/excuses.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class Consumer : public Environments {
 protected:
  std::string verdict_of(const Arguments& modules, const std::string& gpu) const {
    install_library("ops", modules);
    return verdict("env", gpu);
  }
  // Makes these the files of one package, beside another that runs everywhere.
  void install_files(const std::string& name, const Arguments& files) const {
    install_library("torch", {"general"});
    install(name, "1.0", files);
  }
};

TEST_F(Consumer, CodeForOlderNewerOrParticularGpusIsAbsentAndNoFault) {
  EXPECT_EQ(verdict_of({"general", "relic", "for_hopper", "from_ampere"}, "T4@535"), "native");
  EXPECT_EQ(verdict_of({"from_ampere", "skips_a100"}, "A100@535"), "native");
  EXPECT_EQ(verdict_of({"general", "for_orin"}, "L4@535"), "native");
}

TEST_F(Consumer, AFewKernelsDoNotVouchForAFileThatLeavesTheGpuOut) {
  EXPECT_EQ(verdict_of({"for_ampere", "skips_a100"}, "A100"), "fails");
  EXPECT_EQ(verdict_of({"helper", "from_ampere"}, "B200"), "fails");
  EXPECT_THAT(check({"env", "--gpu", "B200"}).out,
              AllOf(HasSubstr("too little of the file runs"),
                    HasSubstr("install a build of ops that supports compute capability 10.0"),
                    Not(HasSubstr("rebuild"))));
  EXPECT_THAT(check({"env", "--gpu", "B200", "--allow", "partial"}), ExitsWith(1));
}

TEST_F(Consumer, PtxServesIfMostOfTheFileHasIt) {
  EXPECT_EQ(verdict_of({"helper", "for_ampere", "for_hopper"}, "B200@580"), "jit");
  EXPECT_EQ(verdict_of({"helper", "for_ampere"}, "H100@535"), "fails");
  EXPECT_THAT(errors({"env", "--gpu", "H100@535"}), ElementsAre(HasSubstr("driver 535")));
}

TEST_F(Consumer, PtxThatIsTooNewBesideMachineCodeIsAbsentUntilTheDriverIsNewer) {
  EXPECT_EQ(verdict_of({"general", "helper"}, "H100@535"), "native");
  EXPECT_THAT(check({"env", "--gpu", "H100@535"}).out,
              HasSubstr("lacks `helper` on H100 before driver 575"));
  EXPECT_THAT(check({"env", "--gpu", "H100"}).out, HasSubstr("needs 525"));
}

TEST_F(Consumer, AStubIsAbsentUnlessItComesFromAnOlderTarget) {
  link("env/ops/_C.so", {"general", "lookalikes"});
  install_files("ops", {"ops/_C.so"});
  EXPECT_EQ(verdict("env", "A100"), "native");
  link("env/ops/_C.so", {"general", "excuses"});
  EXPECT_EQ(verdict("env", "T4"), "native");
  EXPECT_EQ(verdict("env", "A10"), "stub");
}

TEST_F(Consumer, CodeThatIsKeptForACompilerDoesNotCount) {
  write("data.s", fmt::format(".section .rodata\n.incbin \"{}\"\n.byte 0\n.incbin \"{}\"\n",
                              sample("plain.ptx"), sample("lto.o")));
  link("env/fft/libfft.so", {"general"}, {"data.s", "-Wa,--noexecstack"});
  install_files("fft", {"fft/libfft.so"});
  EXPECT_EQ(verdict("env", "A100"), "native");
  EXPECT_EQ(verdict("env/fft/libfft.so", "A100"), "unknown");
}

TEST_F(Consumer, NoUnrelatedFileVouchesForADeadOne) {
  link("env/attn/_C.so", {"general"});
  link("env/attn/hopper/libattn.so", {"for_hopper"});
  install_files("attn", {"attn/_C.so", "attn/hopper/libattn.so"});
  for (const char* option : {"--allow=partial,stub", "--trust-guards", "--strict"}) {
    EXPECT_THAT(errors({"env", "--gpu", "A100", option}), ElementsAre(HasSubstr("libattn.so")));
    EXPECT_THAT(cubinet({"place", "env", "--gpu", "A100", option}), ExitsWith(1));
  }
  EXPECT_THAT(check({"env/attn", "--gpu", "A100", "--trust-guards"}), ExitsWith(1));
}

TEST_F(Consumer, AlternativesAreExcusedOnlyWithinTheirPackageAndAreReported) {
  link("env/k/sm90/ops.so", {"for_hopper"});
  link("env/k/sm80/ops.so", {"for_ampere"});
  install_files("k", {"k/sm90/ops.so", "k/sm80/ops.so"});
  const Outcome outcome = check({"env", "--gpu", "A100", "--gpu", "H100"});
  EXPECT_THAT(outcome, ExitsWith(0));
  EXPECT_THAT(outcome.out, HasSubstr("another build of it serves the pool"));
  EXPECT_EQ(verdict("env", "T4"), "fails");
  EXPECT_THAT(check({"env", "--gpu", "A100", "--strict"}), ExitsWith(1));

  install("k", "1.0", {"k/sm90/ops.so"});
  install("other", "1.0", {"k/sm80/ops.so"});
  EXPECT_EQ(verdict("env", "A100"), "fails");
}

TEST_F(Consumer, BareImagesWithTheSameKernelsAreAlternatives) {
  copy("plain.cubin", "env/k/0f3a.cubin");
  copy("plain.fatbin", "env/k/91c2.fatbin");
  install_files("k", {"k/0f3a.cubin", "k/91c2.fatbin"});
  EXPECT_EQ(verdict("env", "H100"), "native");
  copy("variant_a.fatbin", "env/k/91c2.fatbin");
  EXPECT_EQ(verdict("env", "H100"), "fails");
}

TEST(VariantWords, AreThoseForAGpuOrAVersionOfCuda) {
  for (const char* path : {"sm90/ops.so", "ops_cuda128.so", "cuda_v12/ops-sm_100a.so",
                           "cu12.8/Ops.so", "ops-hopper.so", "ops.cu13.so"})
    EXPECT_EQ(audit::without_variant_words(path), "ops.so") << path;
  for (const char* path : {"ops2.so", "ops_fp16.so", "prism90.so", "cu2.so", "adapter.so"})
    EXPECT_EQ(audit::without_variant_words(path), path);
}

TEST_F(Consumer, AKnownOptionalLibraryIsExcusedUnlessItIsAllThereIs) {
  link("env/nvidia/libcusparseLt.so.0", {"from_ampere"});
  install("sparse", "0.7", {"nvidia/libcusparseLt.so.0"});
  install("numpy", "2.0", {});
  EXPECT_EQ(verdict("env", "T4"), "fails");
  install_library("torch", {"general"});
  EXPECT_THAT(check({"env", "--gpu", "T4"}).out,
              AllOf(HasSubstr("`libcusparseLt.so.0` on T4; it is optional"), HasSubstr("Passed")));
  EXPECT_THAT(codes_in(check_json({"env", "--gpu", "T4"})), Contains("CB0228"));
}

TEST_F(Consumer, ALibraryThatIsChosenByGpuMustRunWhereItHasCode) {
  link("env/vllm/_vllm_fa2_C.abi3.so", {"helper"});
  install_files("vllm", {"vllm/_vllm_fa2_C.abi3.so"});
  EXPECT_EQ(verdict("env", "T4@535"), "native");
  EXPECT_EQ(verdict("env", "H100@535"), "fails");
}

TEST_F(Consumer, WhatNoProcessLoadsIsExcusedInInstalledPackagesAlone) {
  copy("for_hopper.o", "env/sdk/ops.o");
  link("env/site-packages/sdk/tests/fixture.so", {"for_hopper"});
  install_files("sdk", {"sdk/ops.o", "site-packages/sdk/tests/fixture.so"});
  EXPECT_EQ(verdict("env", "A100"), "native");
  EXPECT_THAT(errors({"env/sdk", "env/site-packages", "--gpu=A100", "--trust-guards"}),
              testing::SizeIs(2));
}

}  // namespace
}  // namespace cubinet::test
