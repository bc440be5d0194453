// What `build` and `merge` check once the kernels are known, on manifests written by hand.
#include <gmock/gmock.h>

#include "bundle/manifest/checks.h"
#include "bundle/typed/scan_results.h"
#include "util/append.h"

namespace cubinet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Image cubin_with(int sm, std::vector<Kernel> kernels) {
  return {.traits = {{.sm = sm}, {12, 4}}, .kernels = std::move(kernels)};
}

Kernel kernel_taking(uint32_t bytes, const std::string& name = "scale") {
  return {.symbol = name, .name = name, .parameters = {{0, bytes}}};
}

Module module_of(std::vector<Image> images) {
  return {.name = "m", .variants = {{.source = "k.cu", .images = std::move(images)}}};
}

std::vector<std::string> problems_in(const std::vector<Diagnostic>& diagnostics) {
  return transformed(diagnostics, &Diagnostic::problem);
}

TEST(ManifestChecks, NameEachPoolThatNoImageServesWithItsDriver) {
  const Module module = module_of({cubin_with(80, {kernel_taking(4)})});
  EXPECT_THAT(bundle::check_module(module, {{"a", 86, "550"}}), IsEmpty());
  EXPECT_THAT(problems_in(bundle::check_module(module, {{"new", 90}, {"old", 80, "470"}})),
              ElementsAre(HasSubstr("pool `new`"), HasSubstr("pool `old`")));
}

TEST(ManifestChecks, FindAKernelThatDiffersBetweenImagesOrIsMissingFromOne) {
  const Module module = module_of({cubin_with(80, {kernel_taking(4)}),
                                   cubin_with(90, {kernel_taking(8), kernel_taking(4, "extra")})});
  EXPECT_THAT(
      problems_in(bundle::check_module(module, {{"a", 80}, {"h", 90}})),
      ElementsAre(HasSubstr("`scale` of module `m` does not always have the same parameters"),
                  HasSubstr("(sm_80), module `m` lacks `extra`")));
}

TEST(ManifestChecks, SuggestTheKernelThatAMisspeltNameMeans) {
  const Module module = module_of({cubin_with(80, {kernel_taking(4)})});
  const auto errors = bundle::check_named_kernels(module.variants[0], {"scale", "scael"}, "");
  ASSERT_EQ(errors.size(), 1);
  EXPECT_THAT(errors[0].helps, ElementsAre("did you mean `scale`?"));
}

TEST(ScanResults, GiveATypedHeaderFromTheManifestAndTheFactsAlone) {
  const Manifest manifest{.modules = {module_of({cubin_with(80, {kernel_taking(4)})})}};
  const bundle::facts::Type number{bundle::facts::Type::Kind::builtin, "int", "", 4, 4};
  bundle::SharedView shared{{"80"}};
  shared.view.kernels = {
      {.symbol = "scale", .name = "scale", .identifier = "scale", .parameters = {{"n", number}}}};
  const bundle::ScanResults typed = bundle::check_scans(manifest, {{shared}}, {}, "ops");
  EXPECT_THAT(typed.diagnostics, IsEmpty());
  EXPECT_THAT(typed.header, HasSubstr("void scale(const ::cubinet::Launch& launch, int n)"));

  shared.view.errors = "k.cu:1: error";
  const bundle::ScanResults untyped = bundle::check_scans(manifest, {{shared}}, {}, "ops");
  EXPECT_THAT(problems_in(untyped.diagnostics), ElementsAre(HasSubstr("cannot parse `k.cu`")));
  EXPECT_THAT(untyped.header, HasSubstr("#define OPS_CUBINET_TYPED 0"));
}

}  // namespace
}  // namespace cubinet::test
