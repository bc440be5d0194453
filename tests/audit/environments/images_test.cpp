// Container images, as NVIDIA's hook would treat them.
#include "audit/environment.h"
#include "util/text.h"

namespace cubinet::test {
namespace {

class Images : public Environments {
 protected:
  void SetUp() override { link("app/opt/libops.so", {"general"}); }

  std::string verdict_with(const Arguments& variables, const std::string& gpu) const {
    fs::remove_all(path("image"));
    return verdict(image("image", {layer("app")}, variables), gpu);
  }
  std::string verdict_under(const std::string& requirement, const std::string& gpu) const {
    return verdict_with({"NVIDIA_REQUIRE_CUDA=" + requirement}, gpu);
  }
};

TEST_F(Images, RequirementsAreAlternativesOfConditions) {
  const std::string usual =
      "cuda>=12.9 brand=tesla,driver>=535,driver<536 brand=nvidia,driver>=535,driver<536";
  EXPECT_EQ(verdict_under(usual, "H100@575"), "native");
  EXPECT_EQ(verdict_under(usual, "H100@535"), "native");
  EXPECT_EQ(verdict_under(usual, "sm_90@535"), "native");
  EXPECT_EQ(verdict_under(usual, "H100@550"), "fails");
  EXPECT_THAT(check({"image", "--gpu", "H100@550"}).out,
              AllOf(HasSubstr("NVIDIA_REQUIRE_CUDA is not met"), HasSubstr("move to driver 575")));
  EXPECT_THAT(check({"image", "--gpu", "H100"}).out, HasSubstr("needs 575"));
  EXPECT_EQ(verdict_under(usual, "RTX 4090@535"), "fails");
  EXPECT_EQ(verdict_under("cuda>=12.10", "H100@575"), "fails");
  EXPECT_EQ(verdict_under("arch!=9.0", "H100"), "fails");
  EXPECT_EQ(verdict_under("cuda=>12", "H100"), "fails");
}

TEST_F(Images, WhatTheFleetDoesNotSayIsUnknown) {
  EXPECT_EQ(verdict_under("brand=tesla", "sm_89@535"), "unknown");
  EXPECT_EQ(verdict_under("driver>=535.104", "H100@535"), "unknown");
  EXPECT_EQ(verdict_under("driver>=535.104", "H100@535.161.08"), "native");
  EXPECT_EQ(verdict_under("driver<=535.161.08", "H100@535.161.08"), "native");
  EXPECT_EQ(verdict_under("cuda>=14.0", "H100@700"), "unknown");
}

TEST_F(Images, OtherVariablesSwitchRequirementsAndJit) {
  EXPECT_EQ(verdict_with({"NVIDIA_REQUIRE_X=cuda>=13", "NVIDIA_DISABLE_REQUIRE=true"}, "H100@535"),
            "native");
  EXPECT_EQ(verdict_with({"NVIDIA_REQUIRE_X=cuda>=13", "NVIDIA_DISABLE_REQUIRE=0"}, "H100@535"),
            "fails");
  EXPECT_EQ(verdict_with({"NVIDIA_REQUIRE_JETPACK=csv-mounts=all"}, "H100@535"), "native");
  EXPECT_EQ(verdict_with({"CUDA_VERSION=12.9.1"}, "H100@535"), "fails");
  EXPECT_EQ(verdict_with({"CUDA_FORCE_PTX_JIT=1"}, "H100"), "fails");
  link("app/opt/libops.so", {"helper"});
  EXPECT_EQ(verdict_with({}, "H100"), "jit");
  EXPECT_EQ(verdict_with({"CUDA_DISABLE_PTX_JIT=1"}, "H100"), "fails");
}

TEST_F(Images, TheRealCompatDriverServesTheDataCenterHostsThatItLists) {
  copy("newer-major-toolkit.so", "app/opt/libops.so");
  make_folders(path("driver/usr/local/cuda-13.2/compat"));
  fs::copy(real_path(real_libcuda()), path("driver/usr/local/cuda-13.2/compat"));
  fs::create_symlink("cuda-13.2", path("driver/usr/local/cuda"));
  image("image", {layer("driver"), layer("app")});
  const JsonValue report =
      check_json({"image", "--gpu=A100@535", "--gpu=A30@550", "--gpu=RTX 3090@580",
                  "--gpu=RTX A6000@535", "--gpu=RTX 4090@595"});
  Arguments verdicts;
  for (const JsonValue& pool : report["pools"].items()) verdicts.push_back(pool["verdict"].text());
  EXPECT_THAT(verdicts, ElementsAre("native", "fails", "unknown", "fails", "native"));
  EXPECT_THAT(codes_in(report), Contains("CB0227").Times(4));
}

TEST_F(Images, ALayerNeedsNoEndMarkIfItsDigestIsRight) {
  write("motd/a", "first\n");
  write("motd/b", "second\n");
  const std::string whole = read(layer("motd"));
  const size_t end = whole.find("second\n") + 7;
  for (const size_t size : {end, end - end % 512 + 512}) {
    fs::remove_all(path("image"));
    write("bare.tar", whole.substr(0, size));
    image("image", {layer("app"), "bare.tar"});
    EXPECT_EQ(verdict("image", "A100"), "native") << size;
    EXPECT_EQ(verdict(layer("image"), "A100"), "native") << size;
    EXPECT_THAT(check({"bare.tar", "app", "--gpu", "A100"}).err, HasSubstr("without its end mark"));
  }

  write("cut.tar", whole.substr(0, end - end % 512 - 512));
  for (const fs::path& blob : list_folder(path("image/blobs/sha256")))
    if (run({"tar", "-tzf", blob, "./b"}).ok()) write(blob, must_run({"gzip", "-nc", "cut.tar"}));
  EXPECT_THAT(check({"image", "--gpu", "A100"}).err, HasSubstr("without its end mark"));
}

TEST_F(Images, SkopeoCanFeedAnImageThroughAPipeOrAFolder) {
  image("image", {layer("app")}, {"NVIDIA_REQUIRE_CUDA=cuda>=12.9"});
  const std::string skopeo = "skopeo --insecure-policy copy -q oci:image ";
  for (const auto& [gpu, status] : {std::pair("A100@575", 0), {"A100@535", 1}}) {
    const Outcome outcome =
        run({"sh", "-c", skopeo + R"(docker-archive:/dev/stdout | "$0" check - --gpu "$1")",
             built_path("bin/cubinet-audit"), gpu});
    EXPECT_THAT(outcome, ExitsWith(status));
    EXPECT_THAT(outcome.out, HasSubstr("libops.so"));
  }
  must_run({"sh", "-c", skopeo + "docker-archive:saved.tar"});
  EXPECT_THAT(check({"saved.tar", "--gpu", "A100@535", "--exclude", "*.json"}), ExitsWith(1));
  must_run({"sh", "-c", skopeo + "dir:copy"});
  EXPECT_THAT(errors({"copy", "--gpu", "A100@535"}), ElementsAre(HasSubstr("NVIDIA_REQUIRE_CUDA")));
}

TEST_F(Images, ALayerThatIsMissingOrEmptyIsDamage) {
  link("more/libdead.so", {"for_hopper"});
  image("image", {layer("app"), layer("more")});
  for (const fs::path& blob : list_folder(path("image/blobs/sha256")))
    if (run({"tar", "-tzf", blob, "./libdead.so"}).ok()) write(blob, "");
  for (const std::string& input : {std::string("image"), layer("image")})
    EXPECT_THAT(check({input, "--gpu", "A100"}).err, HasSubstr("is missing or empty"));
}

TEST_F(Images, EachOfSeveralImagesIsJudgedWithItsOwnSettings) {
  link("app/opt/libops.so", {"helper"});
  image("image", {layer("app")});
  ASSERT_THAT(check({"image", "--gpu=T4", "--write-baseline=base.json"}), ExitsWith(0));
  image("image", {layer("app")}, {"CUDA_DISABLE_PTX_JIT=1"});
  EXPECT_EQ(verdict("image", "H100"), "partial");
  EXPECT_THAT(paths_in("image"), testing::SizeIs(1));
  EXPECT_THAT(check({"image", "--gpu=T4", "--baseline=base.json"}), ExitsWith(0));
}

TEST_F(Images, AnImageIsForItsPlatforms) {
  fs::remove_all(path("app"));
  copy("plain.fatbin", "app/k.fatbin");
  image("image", {layer("app")}, {}, "s390x");
  EXPECT_EQ(verdict("image", "GH200"), "fails");
  image("image", {layer("app")}, {}, "arm64");
  EXPECT_EQ(verdict("image", "GH200"), "native");
}

}  // namespace
}  // namespace cubinet::test
