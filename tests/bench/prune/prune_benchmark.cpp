// Times `prune` for an H100: beside nvprune on a static library, beside `cp` on a shared one, and
// on made-up libraries of one and ten sizes. Usage: prune_benchmark [ARCHIVE [SHARED_LIBRARY]]
#include "bench/cases.h"
#include "harness/workspace.h"

namespace cubinet {
namespace {

Arguments prune(const std::string& input, const fs::path& output, const char* gpu = "H100") {
  return {test::built_path("bin/cubinet"),
          "prune",
          input,
          "--gpu",
          gpu,
          "--include-nvidia",
          "-o",
          output};
}

// Each command's last argument is its output.
void compare(const std::string& input, std::vector<Case> cases) {
  print(fmt::format("\n{} ({})\n", input, format_bytes(fs::file_size(input))));
  measure(cases);
  report(cases);
  for (const Case& each : cases) {
    print(
        fmt::format("{} leaves {}\n", each.name, format_bytes(fs::file_size(each.command.back()))));
    fs::remove(each.command.back());
  }
}

std::string library_of(size_t modules, const fs::path& output) {
  Arguments command{"cc", "-shared", "-o", output};
  if (output.extension() == ".a") command = {"ar", "qcs", output};
  command.resize(command.size() + modules, test::built_path("tests/audit/samples/skips_a100.o"));
  if (const Outcome outcome = run({command}); !outcome.ok()) throw std::runtime_error(outcome.err);
  return output;
}

void benchmark(std::string archive, const std::string& library) {
  const TemporaryDirectory folder;
  if (archive.empty()) archive = library_of(1'000, folder / "made-up.a");
  compare(archive, {{"nvprune",
                     {test::oracle("nvprune"), "-gencode", "arch=compute_90,code=sm_90", archive,
                      "-o", folder / "a"},
                     0},
                    {"prune", prune(archive, folder / "b"), 0}});
  compare(library, {{"cp", {"cp", library, folder / "a"}, 0},
                    {"prune", prune(library, folder / "b"), 0},
                    {"prune with zstd", prune(library, folder / "c", "H100@580"), 0}});
  const std::string small = library_of(1'000, folder / "small.so");
  const std::string large = library_of(10'000, folder / "large.so");
  compare(large, {{"1,000 modules", prune(small, folder / "a"), 0},
                  {"10,000 modules", prune(large, folder / "b"), 0}});
}

}  // namespace
}  // namespace cubinet

int main(int argc, char** argv) try {
  cubinet::benchmark(argc > 1 ? argv[1] : "",
                     argc > 2 ? argv[2] : CUDA_LIBRARY_DIR "/libcusparse.so");
  return 0;
} catch (const std::exception& error) {
  cubinet::print_error(std::string(error.what()) + '\n');
  return 2;
}
