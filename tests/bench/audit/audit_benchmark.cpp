// Times `inspect` and `check` against cuobjdump's listing of the same library, and on
// one and ten copies of its fatbins. Usage: audit_benchmark [LIBRARY]
#include "bench/cases.h"
#include "formats/elf.h"
#include "harness/workspace.h"

namespace cubinet {
namespace {

void write_copies(const fs::path& library, const fs::path& output, int copies) {
  const MappedFile file(library);
  const formats::Elf elf(file.bytes());
  const formats::ElfSection* section = elf.find_section(".nv_fatbin");
  if (!section) throw formats::FormatError("the library has no .nv_fatbin section");
  AtomicFile out(output, AtomicFile::Durability::quick);
  for (int i = 0; i < copies; ++i) out.write(section->bytes.view());
  out.commit();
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
