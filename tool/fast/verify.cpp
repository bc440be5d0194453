#include "fast/verify.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/cubin.h"
#include "stages/counters.h"
#include "support/diagnostic.h"
#include "support/line_marker.h"
#include "support/text.h"

namespace cubinet {
namespace {

using Differences = std::vector<std::string>;

const Kernel* find_kernel(const std::vector<Kernel>& kernels, const std::string& symbol) {
  const auto found = std::ranges::find(kernels, symbol, &Kernel::symbol);
  return found == kernels.end() ? nullptr : &*found;
}

// The sections that a GPU runs or reads, by name. The rest describe them, by index.
std::map<std::string_view, std::string_view> loaded_sections(const Cubin& cubin) {
  std::map<std::string_view, std::string_view> sections;
  for (const ElfSection& section : cubin.elf().sections())
    if (section.name.starts_with(".text.") || section.name.starts_with(".nv.constant") ||
        section.name.starts_with(".nv.global"))
      sections.emplace(section.name, section.bytes.view());
  return sections;
}

void compare_cubins(const Cubin& exact, const Cubin& fast, Differences& differences) {
  const std::vector<Kernel> exact_kernels = exact.kernels();
  const std::vector<Kernel> fast_kernels = fast.kernels();
  auto exact_sections = loaded_sections(exact);
  auto fast_sections = loaded_sections(fast);
  const auto add = [&](const Kernel& kernel, std::string_view what) {
    differences.push_back(
        fmt::format("kernel `{}` {} for {}", kernel.name, what, to_string(exact.target())));
  };
  for (const Kernel& kernel : exact_kernels) {
    const Kernel* other = find_kernel(fast_kernels, kernel.symbol);
    const std::string code = ".text." + kernel.symbol;
    if (!other)
      add(kernel, "is missing in fast mode");
    else if (!fast_sections.contains(code) || exact_sections.at(code) != fast_sections.at(code))
      add(kernel, "has different machine code");
    else if (*other != kernel)
      add(kernel, "has different parameters or resources");
  }
  for (const Kernel& kernel : fast_kernels)
    if (!find_kernel(exact_kernels, kernel.symbol)) add(kernel, "exists only in fast mode");
  if (differences.empty() &&
      (exact_sections != fast_sections || exact.variables() != fast.variables()))
    differences.push_back("device data or functions differ for " + to_string(exact.target()));
}

// PTX that nvcc would only parse is assembled for its own target.
StageResult assemble(Stage ptxas, const std::string& ptx, std::string_view label,
                     Workbench& workbench) {
  const std::string stem = fmt::format("{}.{}.{}", label, ptxas.target, ptxas.inputs[0]);
  workbench.write(stem, ptx);
  ptxas.rename(ptxas.inputs[0], stem);
  if (ptxas.outputs.empty()) {
    std::ranges::replace(ptxas.arguments, "-arch=" + ptxas.target,
                         "-arch=" + replace_all(ptxas.target, "compute_", "sm_"));
    ptxas.outputs = {stem + ".cubin"};
    ptxas.arguments.insert(ptxas.arguments.end(),
                           {"-o", std::string(scratch_placeholder) + ptxas.outputs[0]});
  } else {
    ptxas.rename(ptxas.outputs[0], stem + ".cubin");
  }
  return workbench.run_cached(ptxas);
}

void compare_code(const std::string& file, const std::string& exact, const std::string& fast,
                  Workbench& workbench, Differences& differences) {
  bool assembled = false;
  for (const Stage& stage : workbench.plan().stages) {
    if (stage.tool != Tool::ptxas || stage.inputs != std::vector{file}) continue;
    assembled = true;
    const StageResult ours = assemble(stage, fast, "fast", workbench);
    const StageResult theirs = assemble(stage, exact, "exact", workbench);
    if (ours.ok() && theirs.ok())
      compare_cubins(Cubin(*theirs.outputs[0]), Cubin(*ours.outputs[0]), differences);
    else if (ours.ok() != theirs.ok())
      differences.push_back("only one mode's PTX assembles for " + stage.target);
  }
  if (!assembled) differences.emplace_back("the PTX differs");
}

// Without line markers or the pruner's `unused`, and without the numbers of temporaries, which
// count all that was parsed.
std::string stubs_in(std::string_view text) {
  std::string stubs;
  for (std::string_view line : lines(text)) {
    if (read_line_marker(line) || line.starts_with("#line ")) continue;
    for (size_t at = 0; (at = line.find("__T")) != std::string_view::npos;) {
      stubs += line.substr(0, at + 3);
      line.remove_prefix(std::min(line.find_first_not_of("0123456789", at + 3), line.size()));
    }
    stubs += line;
  }
  std::erase(stubs, ' ');
  return replace_all(stubs, "__attribute__((__unused__))", "");
}

}  // namespace

void verify_fast_result(const Stage& cicc, const StageResult& exact, const StageResult& fast,
                        Workbench& workbench) {
  if (!exact.ok()) return;
  Differences differences;
  std::string_view verdict = "verified: the same PTX";
  if (!fast.ok()) {
    differences.emplace_back("it compiles only in exact mode");
  } else {
    const size_t ptx = cicc.output_index("-o");
    const size_t stubs = cicc.output_index("--stub_file_name");
    if (exact.outputs[ptx] != fast.outputs[ptx]) {
      verdict = "verified: the same machine code from other PTX";
      compare_code(cicc.outputs[ptx], *exact.outputs[ptx], *fast.outputs[ptx], workbench,
                   differences);
    }
    if (differences.empty() && stubs_in(*exact.outputs[stubs]) != stubs_in(*fast.outputs[stubs]))
      differences.emplace_back("the host's launch stubs differ");
  }
  workbench.store().count(std::string(counter::fast_mode)
                              .append(differences.empty() ? verdict : "verified: different"));
  if (differences.empty()) return;

  constexpr size_t most_notes = 10;
  differences.resize(std::min(differences.size(), most_notes));
  throw Error({.code = Code::modes_differ,
               .problem = fmt::format("fast mode miscompiles `{}`: {}",
                                      cicc.value_of("--orig_src_file_name"), differences[0]),
               .notes = {differences.begin() + 1, differences.end()},
               .helps = {"use `exact` mode for this file, and please report it"}},
              Exit::finding);
}

}  // namespace cubinet
