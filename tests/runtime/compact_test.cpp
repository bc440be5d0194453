// Loading from compact bundles, in a program that has the decoder only from cubinet_add_bundle.
#include <thread>

#include "compact_ops.cubinet.h"
#include "core/bundle.h"
#include "fixture.h"
#include "lowered.cubinet.h"
#include "util/files.h"

namespace cubinet::test {
namespace {

cubinet_status open_and_close() noexcept {
  cubinet_bundle* bundle = nullptr;
  const cubinet_status status = cubinet_bundle_open_embedded(&compact_ops_cubinet, &bundle);
  cubinet_bundle_close(bundle);
  return status;
}

const cubinet_status opened_before_main = open_and_close();

class CompactRuntime : public Runtime {
 protected:
  void open_copy(std::string_view bytes) {
    write_file(folder / "ops.cubinet", bytes, AtomicFile::Durability::quick);
    cubinet_bundle_close(bundle);
    ASSERT_THAT(cubinet_bundle_open_file((folder / "ops.cubinet").c_str(), &bundle), Succeeds());
  }

  TemporaryDirectory folder;
};

TEST_F(CompactRuntime, OpensFromAStaticConstructor) { EXPECT_EQ(opened_before_main, CUBINET_OK); }

TEST_F(CompactRuntime, EveryGpuGetsWhatTheStandardBundleGivesIt) {
  for (const int sm : {80, 86, 90, 120}) {
    const sim::Machine machine{.gpus = {{sm}}, .cuda = 13000};
    boot(machine);
    const std::string expected = choice(tiles());
    boot(machine, compact_ops_cubinet);
    EXPECT_EQ(choice(tiles()), expected);
    EXPECT_THAT(launch_count(), Succeeds());
  }
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(CompactRuntime, ADriverThatCannotReadZstdLoadsIt) {
  boot({.gpus = {{90}}, .cuda = 12000}, compact_ops_cubinet);
  EXPECT_THAT(launch_count(), Succeeds());
  EXPECT_THAT(loaded(), ElementsAre("0:sm_90"));
}

TEST_F(CompactRuntime, ReadsOnlyTheChosenImageAndItsBases) {
  const std::string bytes = read_file(COMPACT_BUNDLE);
  const BundleView view(bytes);
  const auto& images = view.manifest().modules[0].variants[0].images;
  const Image& chosen = *std::ranges::find(
      images, "sm_90", [](const Image& image) { return to_string(image.traits.target); });
  ASSERT_NE(view.base_of(chosen), nullptr);

  const size_t start = view.head().bytes.size();
  std::string only_needed = bytes.substr(0, start).append(view.payload().size(), 'x');
  for (const Image* image = &chosen; image; image = view.base_of(*image))
    only_needed.replace(start + image->offset, image->size, view.stored(*image));
  boot_gpus({90});
  open_copy(only_needed);
  EXPECT_THAT(launch_count(), Succeeds());

  only_needed[start + view.base_of(chosen)->offset] ^= 1;
  open_copy(only_needed);
  EXPECT_THAT(launch_count(), FailsWith(CUBINET_ERROR_BAD_BUNDLE, says("ops.cubinet", "checksum")));
}

TEST_F(CompactRuntime, ModulesOfOneFileLoadSideBySide) {
  boot_gpus({90});
  open_copy(read_file(COMPACT_BUNDLE));
  std::vector<std::jthread> threads;
  for (cubinet_kernel* each : {kernel("count"), tiles(), kernel("tiles", "hopper")})
    threads.emplace_back(
        [each] { EXPECT_THAT(cubinet_kernel_load(each, nullptr, nullptr), Succeeds()); });
}

TEST_F(CompactRuntime, LoweredPtxOfCuda13RunsOnACuda12Driver) {
  boot({.gpus = {{80}}, .cuda = 12000, .ptxas = OLD_PTXAS}, lowered_cubinet);
  EXPECT_THAT(choice(kernel("tiles")), HasSubstr("compute_80 of"));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(CompactRuntime, TheStartUpCheckReadsIt) {
  const char* why = nullptr;
  boot_gpus({75});
  EXPECT_NE(cubinet_check_process(CUBINET_ANY_DEVICE, nullptr, &why), CUBINET_OK);
  EXPECT_THAT(why, HasSubstr("bundle `lowered`"));
}

}  // namespace
}  // namespace cubinet::test
