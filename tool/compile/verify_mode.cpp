#include "compile/verify_mode.h"

#include <fmt/core.h>

#include <algorithm>

#include "compile/codes.h"
#include "compile/counters.h"
#include "compile/kernels/differences.h"
#include "util/append.h"

namespace cubinet::compile {
namespace {

StageResult assemble(toolkit::Stage ptxas, const std::string& ptx, std::string_view mode,
                     Workbench& workbench) {
  const std::string stem = fmt::format("{}.{}.{}", mode, ptxas.target, ptxas.inputs[0]);
  workbench.write(stem, ptx);
  ptxas.rename(ptxas.inputs[0], stem);
  ptxas.rename(ptxas.outputs[0], stem + ".cubin");
  return workbench.run_cached(ptxas);
}

Differences compare_assembled(const toolkit::Stage& ptxas, const std::string& exact,
                              const std::string& fast, Workbench& workbench) {
  const StageResult expected = assemble(ptxas, exact, "exact", workbench);
  // The compile will fail, in ptxas's own words.
  if (!expected.ok()) return {};
  const StageResult found = assemble(ptxas, fast, "fast", workbench);
  if (!found.ok()) return {"the PTX assembles only in exact mode"};
  return compare_images(expected.outputs[0].value_or(""), found.outputs[0].value_or(""));
}

Differences for_target(Differences differences, const std::string& target) {
  for (std::string& difference : differences) difference += " for " + target;
  return differences;
}

Differences compare_as_used(const toolkit::Stage& cicc, const std::string& file,
                            const std::string& exact, const std::string& fast,
                            Workbench& workbench) {
  if (file == cicc.file_of(toolkit::StageOption::stub_file))
    return for_target(compare_launch_stubs(exact, fast), cicc.target);

  Differences differences;
  bool is_shipped = file == workbench.plan().product;
  for (const toolkit::Stage& reader : workbench.plan().stages) {
    if (std::ranges::count(reader.inputs, file) == 0) continue;
    if (reader.tool == toolkit::Tool::ptxas && reader.inputs.size() == 1 &&
        reader.outputs.size() == 1)
      append(differences,
             for_target(compare_assembled(reader, exact, fast, workbench), reader.target));
    else
      is_shipped = true;
  }
  if (is_shipped) append(differences, for_target(compare_images(exact, fast), cicc.target));
  return differences;
}

Differences compare_results(const toolkit::Stage& cicc, const StageResult& exact,
                            const StageResult& fast, Workbench& workbench) {
  if (!fast.ok()) return {"it compiles only in exact mode"};
  Differences differences;
  // Backwards, so that the code comes before the stubs.
  for (size_t i = cicc.outputs.size(); i-- > 0;)
    if (exact.outputs[i] != fast.outputs[i])
      append(differences, compare_as_used(cicc, cicc.outputs[i], exact.outputs[i].value_or(""),
                                          fast.outputs[i].value_or(""), workbench));
  return differences;
}

}  // namespace

void verify_fast_result(const toolkit::Stage& cicc, const StageResult& exact,
                        const StageResult& fast, Workbench& workbench) {
  if (!exact.ok()) return;
  Differences differences = compare_results(cicc, exact, fast, workbench);
  std::string_view verdict = "verified: different";
  if (differences.empty()) {
    const size_t code = cicc.output_index(toolkit::StageOption::output);
    verdict = exact.outputs[code] == fast.outputs[code]
                  ? "verified: the same PTX"
                  : "verified: the same machine code from other PTX";
  }
  workbench.store().count(std::string(counter::fast_mode).append(verdict));
  if (differences.empty()) return;

  constexpr size_t most_notes = 10;
  differences.resize(std::min(differences.size(), most_notes));
  throw Error(
      {.code = code::modes_differ,
       .problem = fmt::format("fast mode miscompiles `{}`: {}",
                              cicc.value_of(toolkit::StageOption::source_name), differences[0]),
       .notes = {differences.begin() + 1, differences.end()},
       .helps = {"use `exact` mode for this file, and please report it"}},
      Exit::finding);
}

}  // namespace cubinet::compile
