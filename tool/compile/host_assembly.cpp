#include "compile/host_assembly.h"

#include <algorithm>

#include "toolkit/host_flags.h"
#include "toolkit/host_text.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

using toolkit::Stage;
using toolkit::StageOption;
using toolkit::Tool;

const Stage* stage_of(Tool tool, const toolkit::StagePlan& plan) {
  const auto found = std::ranges::find(plan.stages, tool, &Stage::tool);
  return found == plan.stages.end() ? nullptr : &*found;
}

std::string obstacle_to_assembly(const Stage& host, const Compilation& compilation) {
  if (compilation.tools.wrapped.contains(host.tool)) return "a wrapper";
  // Clang's own assembler does not make the same object from text.
  if (!compilation.tools.host.is_gcc) return "it is not GCC";
  for (const Arguments* flags : {&host.arguments, &compilation.tools.host.flags})
    for (const std::string& flag : *flags)
      if (toolkit::host_flag_records_paths(flag)) return "option " + flag.substr(0, flag.find('='));
  // Such a header may be precompiled, which preprocessing does not show. A script may add one.
  const auto forced = [](const Arguments& flags) { return std::ranges::count(flags, "-include"); };
  if (host.has(StageOption::forced_include) ||
      forced(compilation.tools.host.flags) >
          forced(stage_of(Tool::preprocessor, compilation.plan)->arguments))
    return "option -include";
  // The host's source, the launch stubs and the fatbin.
  if (host.inputs.size() != 3 || !stage_of(Tool::fatbinary, compilation.plan))
    return "it has more than one fatbin";
  return "";
}

// The same command for another phase, such as `-S`.
Stage in_phase(Stage host, const std::string& phase, const std::string& output) {
  std::ranges::replace(host.arguments, std::string("-c"), phase);
  host.rename(host.outputs[0], output);
  return host;
}

class HostCompile {
 public:
  HostCompile(Stage host, const Compilation& compilation)
      : host_(std::move(host)), compilation_(compilation) {}

  // The fatbin's header is the same without any image, but for what is cut out of it anyway.
  void start_early(const Graph& graph) {
    Stage fatbinary = *stage_of(Tool::fatbinary, compilation_.plan);
    std::erase_if(fatbinary.arguments, [](auto& word) { return word.starts_with("--image"); });
    Action action = compilation_.bare_action_for(fatbinary);
    action.program.name = "probe";
    const ActionResult result = compilation_.run(action);
    const auto header = std::ranges::find(fatbinary.outputs, fatbin()) - fatbinary.outputs.begin();
    if (result.ok() && result.outputs.at(header))
      if (const auto cut = toolkit::cut_out_fatbin(result.outputs[header]->bytes))
        compile(cut->header, graph);
  }

  std::optional<ActionResult> finish(const Graph& graph) {
    const auto cut = toolkit::cut_out_fatbin(graph.get(fatbin())->bytes);
    if (!cut) return give_up("an unknown header for the fatbin");
    ActionResult compiled = compile(cut->header, graph);
    if (!compiled.ok() || !compiled.outputs[0]) return give_up("an error, for nvcc's messages");
    auto text = toolkit::put_back_fatbin(compiled.outputs[0]->bytes, *cut);
    if (!text) return give_up("the fatbin is not in the assembly");

    Stage assembler = host_;
    assembler.rename(source(), "host.s");
    assembler.set_value(StageOption::language, "assembler");
    Action action = compilation_.bare_action_for(assembler);
    action.program.name = "assembler";
    action.inputs = {{"host.s", make_file(std::move(*text))}};
    action.keep = Action::Keep::nothing;
    const ActionResult assembled = compilation_.run(action);
    if (!assembled.is_clean() || !assembled.outputs[0]) return give_up("the assembler has remarks");
    compiled.outputs = assembled.outputs;
    return compiled;
  }

 private:
  const std::string& source() const { return host_.inputs[0]; }
  const std::string& fatbin() const { return host_.inputs[2]; }

  std::nullopt_t give_up(const std::string& reason) const {
    compilation_.count_not_split("host compile: " + reason);
    return std::nullopt;
  }

  // An early result is used only if its guess at the header was right.
  const ActionResult& compile(const std::string& header, const Graph& graph) {
    if (std::exchange(header_, header) == header) return compiled_;
    Action preprocess = compilation_.action_for(in_phase(host_, "-E", "host.ii"), graph);
    preprocess.program.name = to_string(Tool::preprocessor);
    preprocess.inputs[2].second = make_file(header);
    preprocess.keep = Action::Keep::nothing;
    const ActionResult text = compilation_.run(preprocess);
    if (!text.ok() || !text.outputs[0] || !text.reads) return compiled_ = {{.status = 1}};

    // It reads the source and not that text, so that its messages are nvcc's.
    Action action = compilation_.bare_action_for(in_phase(host_, "-S", "host.s"));
    for (const auto& [name, file] : preprocess.inputs)
      action.inputs.emplace_back(name, make_file(file->bytes, Digest()));
    key_on_text(action, text);
    // It will repeat what the preprocessor said, as of a flag that the key leaves out.
    if (!text.err.empty()) action.keep = Action::Keep::nothing;
    // A warning quotes the user's source, and no key covers that text.
    action.review = [](const ActionResult& result) { return result.err.empty(); };
    compiled_ = compilation_.run(action);
    compiled_.reads = text.reads;
    return compiled_;
  }

  void key_on_text(Action& action, const ActionResult& preprocessed) const {
    const std::string& text = preprocessed.outputs[0]->bytes;
    const Toolset& tools = compilation_.tools;
    std::optional<Digest> digest = toolkit::digest_without_positions(text);
    if (digest) {
      action.program.digest = tools.host_files;
      action.keyed_arguments = toolkit::flags_after_preprocessing(host_.arguments);
      append(*action.keyed_arguments, toolkit::flags_after_preprocessing(tools.host.flags));
    } else {
      compilation_.count_not_split("host compile keyed on positions: the source asks for them");
      digest = digest_of(preprocessed.scratch.to_portable(text));
    }
    append(action.facts, {{"the host's code", digest->hex()}, {"its name", source()}});
    // If a header changes between the two runs, the result is not kept.
    append(action.program.files, preprocessed.reads->sources);
  }

  Stage host_;
  const Compilation& compilation_;
  std::string header_;
  ActionResult compiled_;
};

}  // namespace

void split_host_compile(std::vector<Step>& steps, const Compilation& compilation) {
  const auto step = std::ranges::find(steps, Tool::host_compiler,
                                      [](const Step& each) { return each.stage.tool; });
  if (step == steps.end()) return;
  if (const std::string obstacle = obstacle_to_assembly(step->stage, compilation);
      !obstacle.empty()) {
    compilation.count_not_split("host compile: " + obstacle);
    return;
  }
  const auto host = std::make_shared<HostCompile>(step->stage, compilation);
  const std::string started = "the host's early start";
  step->stage.inputs.push_back(started);
  step->rule = [host](Step self, Graph& graph) {
    std::optional<ActionResult> result = host->finish(graph);
    self.stage.inputs.pop_back();
    if (!result) graph.add(self.plain());
    return result;
  };
  steps.push_back(
      {{.tool = Tool::host_compiler, .inputs = {step->stage.inputs[0], step->stage.inputs[1]}},
       step->line,
       [host, started](const Step&, Graph& graph) {
         host->start_early(graph);
         graph.put(started, make_file(""));
         return std::nullopt;
       }});
}

}  // namespace cubinet::compile
