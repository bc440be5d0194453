// Measures compact storage. docs/benchmarks.md has the method and the figures.
//
//   storage_benchmark size SOURCE... [-- NVCC_FLAGS]   bytes, against nvcc's smallest fatbins
//   storage_benchmark expand LIBRARY                   the loader's time for cubins of about 5 MB
#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "formats/bundle/bundle_file.h"
#include "formats/bundle/writer.h"
#include "formats/elf.h"
#include "formats/fatbin.h"
#include "harness/workspace.h"
#include "loader/storage.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet {
namespace {

void must_run(Arguments command, const Arguments& more) {
  command.insert(command.end(), more.begin(), more.end());
  const Outcome outcome = run({command});
  if (!outcome.ok()) throw std::runtime_error(outcome.err);
}

std::string ratio(uint64_t part, uint64_t whole) {
  return fmt::format("{:.2f}", static_cast<double>(part) / static_cast<double>(whole));
}

void compare_sizes(const Arguments& sources, const Arguments& flags) {
  const TemporaryDirectory scratch;
  const fs::path compiler = test::nvcc(test::newest_toolkit);
  Arguments nvcc = {compiler, "-fatbin", "--compress-mode=size"};
  std::string architectures;
  for (const int sm : {75, 80, 86, 89, 90, 100, 120}) {
    nvcc.push_back(fmt::format("-gencode=arch=compute_{0},code=sm_{0}", sm));
    architectures += fmt::format("sm_{} ", sm);
  }
  nvcc.insert(nvcc.end(), flags.begin(), flags.end());

  struct Sizes {
    uint64_t apart = 0;
    uint64_t concatenated = 0;
    uint64_t payload = 0;
    uint64_t file = 0;
  };
  Table table({"source", "nvcc", "--concat", "payload", "file", "file/nvcc", "file/--concat"});
  const auto add_row = [&](const std::string& name, const Sizes& bytes) {
    table.add({name, std::to_string(bytes.apart), std::to_string(bytes.concatenated),
               std::to_string(bytes.payload), std::to_string(bytes.file),
               ratio(bytes.file, bytes.apart), ratio(bytes.file, bytes.concatenated)});
  };
  Sizes total;
  for (const std::string& source : sources) {
    must_run(nvcc, {source, "-o", scratch / "apart"});
    must_run(nvcc, {source, "--concat", "-o", scratch / "concatenated"});
    must_run({test::built_path("bin/cubinet"), "build", source, "--arch", architectures, "--nvcc",
              compiler, "--storage", "compact", "-o", scratch / "ours", "--"},
             flags);
    const Sizes bytes{fs::file_size(scratch / "apart"), fs::file_size(scratch / "concatenated"),
                      formats::BundleFile(scratch / "ours").view().payload().size(),
                      fs::file_size(scratch / "ours")};
    add_row(fs::path(source).filename(), bytes);
    for (const auto size : {&Sizes::apart, &Sizes::concatenated, &Sizes::payload, &Sizes::file})
      total.*size += bytes.*size;
  }
  add_row("all", total);
  print(table.render());
}

// Of the library's modules with five cubins or more, the one whose largest is nearest to 5 MB.
std::vector<formats::FatbinEntry> find_cubins(formats::Bytes library) {
  const formats::Elf elf(library);
  const formats::ElfSection* section = elf.find_section(".nv_fatbin");
  if (!section) throw formats::FormatError("the library has no .nv_fatbin section");
  const auto distance = [](const std::vector<formats::FatbinEntry>& cubins) {
    const uint64_t largest =
        std::ranges::max(cubins, {}, &formats::FatbinEntry::expanded_size).expanded_size;
    return std::abs(static_cast<double>(largest) - 5e6);
  };
  std::vector<formats::FatbinEntry> best;
  for (formats::Fatbin& fatbin : formats::read_fatbins(section->bytes)) {
    std::erase_if(fatbin.entries, [](const formats::FatbinEntry& entry) {
      return !entry.known_kind || entry.traits.target.kind != ImageKind::cubin;
    });
    if (fatbin.entries.size() >= 5 && (best.empty() || distance(fatbin.entries) < distance(best)))
      best = fatbin.entries;
  }
  if (best.empty()) throw formats::FormatError("no module of the library has five cubins");
  return best;
}

// CPU time, sorted. Each round opens the file anew, and takes its memory fresh from the system.
std::vector<double> milliseconds_to_expand(const fs::path& file, size_t index) {
  mallopt(M_MMAP_THRESHOLD, 128 * 1024);
  std::vector<double> times(21);
  for (double& time : times) {
    const loader::Storage storage(file.c_str());
    const Image& image = *images_of(storage.manifest())[index];
    ExpandedFatbin fatbin;
    const std::clock_t start = std::clock();
    storage.fatbin(image, fatbin);
    time = 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  }
  std::ranges::sort(times);
  return times;
}

void time_expansion(const fs::path& library) {
  const MappedFile mapped(library);
  const std::vector<formats::FatbinEntry> cubins = find_cubins(mapped.bytes());
  Variant variant;
  for (const formats::FatbinEntry& cubin : cubins)
    variant.images.push_back({.traits = {cubin.traits.target}});
  const TemporaryDirectory scratch;
  formats::write_bundle(
      scratch / "large", {.modules = {{.variants = {variant}}}, .storage = Storage::compact},
      [&](size_t i) { return formats::plain_fatbin(cubins[i], formats::expand(cubins[i])); });

  const formats::BundleFile bundle(scratch / "large");
  Table table({"target", "fatbin", "in the library", "frame", "bases", "least ms", "median ms"});
  for (size_t i = 0; i < cubins.size(); ++i) {
    const Image& image = *bundle.view().images()[i];
    std::vector<std::string> bases;
    for (const Image* base = &image; (base = bundle.view().base_of(*base));)
      bases.push_back(to_string(base->traits.target));
    const std::vector<double> times = milliseconds_to_expand(bundle.path(), i);
    table.add({to_string(image.traits.target), format_bytes(image.fatbin_size()),
               format_bytes(cubins[i].stored_size()), format_bytes(image.size), join(bases, " "),
               fmt::format("{:.1f}", times[0]), fmt::format("{:.1f}", times[times.size() / 2])});
  }
  print(table.render());
}

}  // namespace
}  // namespace cubinet

int main(int argc, char** argv) try {
  using namespace cubinet;
  const Arguments arguments(argv + 1, argv + argc);
  const auto dashes = std::ranges::find(arguments, "--");
  if (arguments.size() == 2 && arguments[0] == "expand")
    time_expansion(arguments[1]);
  else if (arguments.size() >= 2 && arguments[0] == "size")
    compare_sizes({arguments.begin() + 1, dashes},
                  {dashes + (dashes == arguments.end() ? 0 : 1), arguments.end()});
  else
    throw std::runtime_error("give `size SOURCE... [-- NVCC_FLAGS]` or `expand LIBRARY`");
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
