#include "compile/split_cicc.h"

#include <algorithm>

#include "compile/kernel_optimisation.h"
#include "compile/kernels/live_ir.h"
#include "compile/relocation.h"
#include "compile/split_probe.h"
#include "toolkit/cicc_halves.h"
#include "toolkit/recorded_origins.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;
using toolkit::StageOption;

// The module id may hold a process id. It is in the names of static functions, most of which are
// inlined, and a result that does hold it is keyed on it.
std::string without_module_id(std::string_view name, const File& module_id) {
  std::string text(name);
  if (!module_id || !search(name, module_id->bytes)) return text;
  for (const std::string prefix : {"_INTERNAL", "_GLOBAL__N_"}) {
    const std::string scope = prefix + module_id->bytes;
    text = replace_all(text, std::to_string(scope.size()) + scope, '\0' + prefix);
  }
  return text;
}

std::optional<formats::IrModule> read_module(const Stage& cicc, const File& bitcode,
                                             const File& module_id,
                                             const Compilation& compilation) {
  formats::IrSpelling spelling{
      [&](std::string_view name) { return without_module_id(name, module_id); }};
  if (toolkit::records_lines(cicc))
    spelling.path = [&](const std::string& path) { return relocate_path(path, compilation.job); };
  try {
    return formats::read_ir(bitcode->bytes, spelling);
  } catch (const formats::FormatError& error) {
    compilation.count_not_split(fmt::format("optimiser keyed on all its input: {}", error.what()));
    return std::nullopt;
  }
}

// If it can be left out of the key.
File module_id_of(const Action& whole, const Stage& cicc, const ActionResult& result) {
  if (toolkit::disguises_module_id(cicc)) return nullptr;
  const std::string name = cicc.file_of(StageOption::module_id_file);
  File id;
  for (size_t i = 0; i < cicc.outputs.size(); ++i)
    if (cicc.outputs[i] == name) id = result.outputs[i];
  for (const auto& [input, file] : whole.inputs)
    if (input == name) id = file;
  return id && !id->bytes.empty() ? id : nullptr;
}

ActionResult compile_in_halves(const Action& whole, const Stage& cicc,
                               const Compilation& compilation) {
  const auto run_whole = [&](const std::string& reason) {
    compilation.count_not_split("cicc: " + reason);
    return compilation.run(whole);
  };
  if (const std::string obstacle = obstacle_to_halves(whole, cicc, compilation); !obstacle.empty())
    return run_whole(obstacle);

  ActionResult result = compilation.run(front_end_of(whole, cicc));
  File& code = result.outputs[cicc.output_index(StageOption::output)];
  if (!result.ok() || !code) return run_whole("an error, for nvcc's messages");

  const ActionResult optimised =
      run_optimiser({whole, result, cicc, compilation}, cicc, compilation);
  code = optimised.outputs[0];
  if (!optimised.ok() || !code) return run_whole("an error, for nvcc's messages");
  result.out += optimised.out;
  result.err += optimised.err;
  result.cost += optimised.cost;
  return result;
}

std::string other_runner_of(const Action& whole, const Compilation& compilation) {
  if (whole.delegate) return "sccache";
  return compilation.tools.wrapped.contains(toolkit::Tool::cicc) ? "a wrapper" : "";
}

}  // namespace

std::string obstacle_to_halves(const Action& whole, const Stage& cicc,
                               const Compilation& compilation) {
  std::string obstacle = other_runner_of(whole, compilation);
  if (obstacle.empty()) obstacle = toolkit::split_cicc(cicc).obstacle;
  if (obstacle.empty() && !halves_agree_with_whole(cicc, compilation))
    obstacle = "its halves failed the probe";
  return obstacle;
}

std::optional<size_t> index_of_stubs(const Stage& cicc) {
  const auto found = std::ranges::find(cicc.outputs, cicc.file_of(StageOption::stub_file));
  return found == cicc.outputs.end() ? std::nullopt
                                     : std::optional<size_t>(found - cicc.outputs.begin());
}

Action front_end_of(Action whole, const Stage& cicc) {
  Stage front_end = toolkit::split_cicc(cicc).front_end;
  whole.command.arguments = std::move(front_end.arguments);
  whole.outputs = std::move(front_end.outputs);
  whole.facts.emplace_back("the half", "the front end");
  whole.review = [stubs = index_of_stubs(cicc)](ActionResult& result) {
    if (stubs && result.outputs[*stubs])
      result.outputs[*stubs] = make_file(result.scratch.to_portable(result.outputs[*stubs]->bytes));
    return true;
  };
  return whole;
}

Bitcode::Bitcode(const Action& front_end, const ActionResult& result, const Stage& cicc,
                 const Compilation& compilation)
    : file(result.outputs[cicc.output_index(StageOption::output)]),
      module_id(module_id_of(front_end, cicc, result)) {
  const Stopwatch stopwatch;
  module = read_module(cicc, file, module_id, compilation);
  compilation.trace(stopwatch, "read IR", cicc.target);
}

ActionResult run_optimiser(const Bitcode& bitcode, const Stage& cicc,
                           const Compilation& compilation) {
  const auto& [file, module_id, module] = bitcode;
  const Digest digest = module ? digest_of_live_ir(*module) : file->digest;
  const Stage optimiser = toolkit::split_cicc(cicc).optimiser;
  Action action = compilation.bare_action_for(optimiser);
  action.program.name = "optimiser";
  action.inputs = {{optimiser.inputs[0], make_file(file->bytes, digest)}};
  if (module_id) {
    action.copied_input = "module.id";
    action.inputs.emplace_back(action.copied_input, module_id);
  }
  if (toolkit::records_lines(cicc))
    action.facts.emplace_back("CUBINET_BASE_DIR", compilation.job.root.empty() ? "" : "set");
  if (!module) compilation.key_on_folder(action);
  action.review = [&](ActionResult& result) {
    File& ptx = result.outputs[0];
    if (ptx) ptx = make_file(relocate_ptx(ptx->bytes, compilation.job));
    // A message names a line, which the key leaves out.
    return result.is_clean();
  };
  return module && compilation.job.mode != Mode::exact
             ? optimise_by_kernel(action, *module, cicc, compilation)
             : compilation.run(action);
}

void run_in_halves(Action& action, const Stage& cicc, const Compilation& compilation) {
  if (const std::string runner = other_runner_of(action, compilation); !runner.empty()) {
    compilation.count_not_split("cicc: " + runner);
    return;
  }
  // `exact` mode must never find a spliced result.
  if (compilation.job.mode != Mode::exact) action.facts.emplace_back("splicing", "");
  action.compose = [cicc, &compilation](const Action& whole) {
    return compile_in_halves(whole, cicc, compilation);
  };
}

}  // namespace cubinet::compile
