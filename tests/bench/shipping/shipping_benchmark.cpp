// Merges, packs and verifies a bundle and one ten times as large, to show how time and memory
// grow. Usage: shipping_benchmark [MEGABYTES [tar.zst|tar.gz|zip]], for the larger; default 2000.
//
// It exits with 1 if a step takes 256 MB, or more than twice the CPU time for each byte.
#include <fmt/core.h>

#include <algorithm>

#include "bundle/ship/samples.h"
#include "util/interrupt.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet {
namespace {

constexpr size_t growth = 10;
constexpr uint64_t most_memory = 256'000'000;

struct Step {
  std::string name;
  Outcome outcome;
};

std::vector<Step> measure(size_t megabytes, const std::string& format) {
  const TemporaryDirectory folder;
  test::write_large_bundle(folder / "80.cubinet", "sm_80", megabytes / 2);
  test::write_large_bundle(folder / "90.cubinet", "sm_90", megabytes / 2);
  std::vector<Step> steps;
  const auto step = [&](const std::string& name, Arguments arguments) {
    arguments.insert(arguments.begin(), test::built_path("bin/cubinet"));
    const Outcome outcome = run({.arguments = arguments, .directory = folder.path()});
    if (!outcome.ok()) throw std::runtime_error(outcome.err);
    steps.push_back({name, outcome});
  };
  const std::string package = "large." + format;
  step("merge", {"merge", "80.cubinet", "90.cubinet", "-o", "large.cubinet"});
  fs::remove(folder / "80.cubinet");
  fs::remove(folder / "90.cubinet");
  step("verify the bundle", {"verify", "large.cubinet"});
  step("pack", {"pack", "large.cubinet", "-o", package});
  step("verify the package", {"verify", package});
  step("unpack", {"unpack", package});
  print(fmt::format("A bundle of {} gives a {} of {}.\n",
                    format_bytes(fs::file_size(folder / "large.cubinet")), format,
                    format_bytes(fs::file_size(folder / package))));
  return steps;
}

bool benchmark(size_t megabytes, const std::string& format) {
  const std::vector<Step> small = measure(megabytes / growth, format);
  const std::vector<Step> large = measure(megabytes, format);
  Table table({"step", "small, CPU s", "large, CPU s", "ratio", "small, memory", "large, memory"});
  bool passes = true;
  for (size_t i = 0; i < small.size(); ++i) {
    const Outcome& a = small[i].outcome;
    const Outcome& b = large[i].outcome;
    const double ratio = b.cpu_seconds / a.cpu_seconds;
    passes &= ratio < 2 * growth && std::max(a.peak_memory, b.peak_memory) < most_memory;
    table.add({small[i].name, fmt::format("{:.2f}", a.cpu_seconds),
               fmt::format("{:.2f}", b.cpu_seconds), fmt::format("{:.1f}", ratio),
               format_bytes(a.peak_memory), format_bytes(b.peak_memory)});
  }
  print(table.render());
  return passes;
}

}  // namespace
}  // namespace cubinet

int main(int argc, char** argv) try {
  cubinet::catch_interrupts();
  const int megabytes = argc > 1 ? cubinet::number_at_start(argv[1]).value_or(0) : 2000;
  if (megabytes < 20) throw std::invalid_argument("give a size of 20 megabytes or more");
  return cubinet::benchmark(megabytes, argc > 2 ? argv[2] : "tar.zst") ? 0 : 1;
} catch (const std::exception& error) {
  cubinet::print_error(std::string(error.what()) + '\n');
  return 2;
}
