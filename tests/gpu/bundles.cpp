#include "bundles.h"

#include <filesystem>

#include "kit_compact.cubinet.h"
#include "kit_typed.cubinet.hpp"

namespace cubinet::kit {
namespace {

// `multiply_add` and `report` both come from the image that the loader predicts.
std::string run_as_predicted(const Bundle& bundle, const Rig& rig) {
  rig.multiply_add(bundle, rig.stream);
  rig.expect_multiply_adds(1);
  const Kernel report = bundle.kernel("report");
  const Prediction prediction = report.predict(rig.gpu);
  expect(prediction.choice == &report.load(), "the driver refused the first choice of image");
  return rig.running_target(report);
}

}  // namespace

std::string typed_launch([[maybe_unused]] Rig& rig) {
#if KIT_TYPED_CUBINET_TYPED
  int* data = static_cast<int*>(rig.data);
  kit_typed::multiply_add(rig.count / 256 + 1, 256, rig.stream, data, 5, 3, rig.count);
  rig.expect_multiply_adds(1);
  kit_typed::fill<2>(rig.one_thread(), data, {.step = 7, .first = 100});
  expect(download(data, 2) == Numbers{100, 107}, "a struct did not arrive as it was passed");
  return "converted numbers, a template and a padded struct";
#else
  throw Skipped("the kit was built without the scanner");
#endif
}

std::string compact_bundle(Rig& rig) { return run_as_predicted(Bundle(kit_compact_cubinet), rig); }

std::string spliced_bundle(Rig& rig) {
  const auto path = std::filesystem::path(rig.ptx_path).replace_filename("kit_spliced.cubinet");
  return run_as_predicted(Bundle::from_file(path), rig);
}

std::string startup_check(Rig& rig) {
  const cubinet_verdict verdict = check_process(rig.device);
  const std::string target = rig.running_target(rig.bundle.kernel("report"));
  // `kit_typed` and `kit_compact` have machine code for the same GPUs as `kit`.
  const bool is_native = target.starts_with("sm_");
  expect(verdict == (is_native ? CUBINET_VERDICT_NATIVE : CUBINET_VERDICT_JIT),
         "the verdict is " + std::to_string(verdict) + ", and " + target + " runs");
  return "its verdict agrees with " + target;
}

}  // namespace cubinet::kit
