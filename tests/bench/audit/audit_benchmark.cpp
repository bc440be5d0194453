// Times `inspect` and `check` against cuobjdump's listing of the same library, and on
// one and ten copies of its fatbins. Usage: audit_benchmark [LIBRARY]
//
// Commands take turns and each reports its median CPU time, so the ratios hold on a
// machine that is doing other work.
#include <fmt/core.h>

#include <algorithm>

#include "formats/elf.h"
#include "harness/workspace.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet {
namespace {

constexpr size_t rounds = 3;

struct Case {
  std::string name;
  Arguments command;
  size_t compared_with;
  std::vector<double> seconds;
  uint64_t memory = 0;

  double median() const { return seconds[seconds.size() / 2]; }
};

void write_copies(const fs::path& library, const fs::path& output, int copies) {
  const MappedFile file(library);
  const formats::Elf elf(file.bytes());
  const formats::ElfSection* section = elf.find_section(".nv_fatbin");
  if (!section) throw formats::FormatError("the library has no .nv_fatbin section");
  AtomicFile out(output, AtomicFile::Durability::quick);
  for (int i = 0; i < copies; ++i) out.write(section->bytes.view());
  out.commit();
}

void measure(std::vector<Case>& cases) {
  for (size_t round = 0; round <= rounds; ++round) {
    for (Case& each : cases) {
      const Outcome outcome = run({each.command});
      if (outcome.status > 1) throw std::runtime_error(outcome.err);
      if (round == 0) continue;  // fills the page cache
      each.seconds.push_back(outcome.cpu_seconds);
      each.memory = std::max(each.memory, outcome.peak_memory);
    }
  }
  for (Case& each : cases) std::ranges::sort(each.seconds);
}

void report(const std::vector<Case>& cases) {
  Table table({"command", "CPU seconds", "peak memory", "ratio", "to"});
  for (const Case& each : cases) {
    const Case& base = cases[each.compared_with];
    table.add({each.name, fmt::format("{:.3f}", each.median()), format_bytes(each.memory),
               fmt::format("{:.3f}", each.median() / base.median()), base.name});
  }
  print(table.render());
}

void benchmark(const std::string& library) {
  const std::string tool = test::built_path("bin/cubinet");
  const auto inspect = [&](const std::string& file) { return Arguments{tool, "inspect", file}; };
  const auto check = [&](const std::string& file) {
    return Arguments{tool,    "check",    file,    "--gpu",   "A100@580",
                     "--gpu", "H100@580", "--gpu", "B200@580"};
  };
  std::vector<Case> cases{
      {"cuobjdump -lelf -lptx", {test::oracle("cuobjdump"), "-lelf", "-lptx", library}, 0},
      {"inspect", inspect(library), 0},
      {"check, three pools", check(library), 0}};
  // Measured before this process grows, since a child's peak memory starts at its parent's.
  measure(cases);
  report(cases);

  const TemporaryDirectory folder;
  write_copies(library, folder / "one", 1);
  write_copies(library, folder / "ten", 10);
  cases = {{"inspect, one copy", inspect(folder / "one"), 0},
           {"inspect, ten copies", inspect(folder / "ten"), 0},
           {"check, one copy", check(folder / "one"), 2},
           {"check, ten copies", check(folder / "ten"), 2}};
  measure(cases);
  report(cases);
}

}  // namespace
}  // namespace cubinet

int main(int argc, char** argv) try {
  cubinet::benchmark(argc > 1 ? argv[1] : CUDA_LIBRARY_DIR "/libcublasLt.so");
  return 0;
} catch (const std::exception& error) {
  cubinet::print_error(std::string(error.what()) + '\n');
  return 2;
}
