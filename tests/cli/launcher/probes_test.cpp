// Sources that were written to defeat the slicer, most of them for only one target.

#include "cli/launcher/fast_mode.h"
#include "compile/slice/libraries.h"

namespace cubinet::test {
namespace {

fs::path folder_of_probes() { return source_path("tests/data/fast/probes"); }

std::vector<std::string> names_of_probes() {
  std::vector<std::string> names;
  for (const fs::path& file : list_folder(folder_of_probes()))
    if (file.extension() == ".cu") names.push_back(file.stem());
  return names;
}

class Probe : public FastMode, public testing::WithParamInterface<std::string> {};

TEST_P(Probe, PassesVerifyMode) {
  environment["CUBINET_MODE"] = "verify";
  const fs::path source = folder_of_probes() / (GetParam() + ".cu");
  // This makes a library of the probe's header.
  write("system/filler.h",
        "inline void filler() {" + std::string(compile::fewest_tokens_of_a_library, ';') + "}\n");
  EXPECT_THAT(
      launch({"-fatbin", source, "-std=c++20", "--extended-lambda", "--expt-relaxed-constexpr",
              "-w", "-isystem", folder_of_probes() / "system", "-isystem", "system", "-include",
              "filler.h", "-gencode=arch=compute_75,code=sm_75",
              "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_86,code=sm_86",
              "-gencode=arch=compute_120,code=[sm_120,compute_120]"}),
      ExitsWith(0));
  EXPECT_EQ(fast("verified: the same PTX") + fast("verified: the same machine code from other PTX"),
            4);
}

INSTANTIATE_TEST_SUITE_P(Launcher, Probe, testing::ValuesIn(names_of_probes()),
                         [](const auto& probe) { return probe.param; });

}  // namespace
}  // namespace cubinet::test
