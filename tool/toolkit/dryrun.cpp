#include "toolkit/dryrun.h"

#include <algorithm>
#include <set>

#include "toolkit/host_flags.h"
#include "toolkit/shell_words.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

constexpr std::string_view product_name = "product";

[[noreturn]] void unknown_pipeline(const std::string& what) {
  throw NotUnderstood("unknown pipeline: " + what);
}

// The scratch file that ends an argument, as in `--image3=kind=elf,sm=80,file=PATH`.
std::string scratch_file_in(std::string_view argument) {
  const size_t at = argument.find(scratch_placeholder);
  if (at == std::string_view::npos) return {};
  const std::string_view name = argument.substr(at + scratch_placeholder.size());
  if (name.empty() || contains(name, "/")) unknown_pipeline("a scratch folder");
  return std::string(name);
}

Tool identify(const Stage& stage) {
  const std::string name = fs::path(stage.arguments[0]).filename();
  if (name == "cudafe++") return Tool::front_end;
  if (name == "cicc") return Tool::cicc;
  if (name == "ptxas") return Tool::ptxas;
  if (name == "tileiras") return Tool::tileiras;
  if (name == "fatbinary") return Tool::fatbinary;
  if (stage.value_of(StageOption::output).empty()) unknown_pipeline(name);
  if (stage.has(StageOption::preprocess_only) &&
      std::ranges::count(stage.arguments, "-D__CUDACC__") > 0)
    return Tool::preprocessor;
  if (stage.has(StageOption::compile_only) && stage.value_of(StageOption::language) == "c++")
    return Tool::host_compiler;
  unknown_pipeline(name);
}

std::optional<StageArgument> find_argument(const Stage& stage, StageOption option) {
  for (const StageArgument& argument : stage.parse())
    if (argument.option == option) return argument;
  return std::nullopt;
}

// Replaces the end of the argument's last word.
void replace_value(Arguments& arguments, const StageArgument& argument, std::string_view value) {
  std::string& word = arguments[&argument.words.back() - arguments.data()];
  word = word.substr(0, word.size() - argument.value.size()).append(value);
}

// For names that nvcc itself would fail on.
void repair_names(Stage& stage) {
  for (const StageArgument& argument : stage.parse()) {
    std::string value(argument.value);
    // fatbinary splits at a comma.
    const size_t at = value.find(scratch_placeholder);
    if (at != std::string::npos && (value.ends_with(".ptx") || value.ends_with(".cubin")))
      std::replace(value.begin() + static_cast<ptrdiff_t>(at), value.end(), ',', '_');
    // nvcc escapes an apostrophe where a shell would keep the backslash.
    if (argument.option == StageOption::include_folder ||
        argument.option == StageOption::forced_include)
      value = replace_all(value, "\\'", "'");
    replace_value(stage.arguments, argument, value);
  }
}

class PlanReader {
 public:
  PlanReader(const NvccCall& call, const NvccCommand& command)
      : call_(call), command_(command), plan_{.environment = call.environment} {}

  StagePlan read(std::string_view dryrun) {
    for (const std::string_view line : lines(dryrun)) {
      if (line.starts_with("#$ "))
        read_step(line.substr(3));
      else
        plan_.warnings.append(line) += '\n';
    }
    if (std::ranges::count(plan_.stages, Tool::cicc, &Stage::tool) == 0)
      throw NotUnderstood("not a CUDA source");
    if (!produced_.contains(plan_.product)) unknown_pipeline("no stage writes the output");
    if (depfile_ != (command_.depfile ? command_.depfile->path : ""))
      unknown_pipeline("the depfile");
    name_preprocessor_targets();
    return std::move(plan_);
  }

 private:
  void read_step(std::string_view step) {
    constexpr std::string_view filter = "-- Filter Dependencies -- > ";
    const size_t name_end = step.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    if (name_end != 0 && name_end != std::string_view::npos && step[name_end] == '=') {
      if (!plan_.stages.empty()) unknown_pipeline("a variable set between stages");
      plan_.environment[std::string(step.substr(0, name_end))] = step.substr(name_end + 1);
    } else if (step.starts_with(filter)) {
      depfile_ = step.substr(filter.size());
    } else if (!step.starts_with("rm " + std::string(scratch_placeholder))) {
      add_stage({.arguments = split_stage(step)});
    }
  }

  Arguments split_stage(std::string_view step) {
    constexpr std::string_view cicc = "\"$CICC_PATH/cicc\"";
    if (!step.starts_with(cicc)) return split_shell_words(step, call_.literal_arguments);
    Arguments arguments = split_shell_words(step.substr(cicc.size()), call_.literal_arguments);
    arguments.insert(arguments.begin(), plan_.environment["CICC_PATH"] + "/cicc");
    return arguments;
  }

  void add_stage(Stage stage) {
    if (stage.arguments.empty()) unknown_pipeline("an empty stage");
    stage.tool = identify(stage);
    stage.target = stage.has(StageOption::target) ? stage.value_of(StageOption::target) : "host";
    stage.arguments[0] = find_tool(stage.arguments[0]);
    redirect_product(stage);
    if (call_.literal_arguments) repair_names(stage);
    for (const StageArgument& argument : stage.parse()) check_argument(stage.tool, argument);
    connect(stage);
    plan_.stages.push_back(std::move(stage));
  }

  std::string find_tool(const std::string& name) {
    const auto path = find_program(contains(name, "/") ? (call_.directory / name).string() : name,
                                   plan_.environment["PATH"]);
    if (!path) throw NotUnderstood("a missing tool");
    return *path;
  }

  // The user's file is written whole, and only once all is well.
  void redirect_product(Stage& stage) {
    const std::string scratch_path = std::string(scratch_placeholder).append(product_name);
    for (const StageOption option : {StageOption::output, StageOption::fatbin_file})
      if (stage.value_of(option) == command_.output) stage.set_value(option, scratch_path);
    // From compute_90 on, ptxas checks the PTX that `-ptx` has written.
    if (stage.tool == Tool::ptxas && stage.arguments.back() == command_.output)
      stage.arguments.back() = scratch_path;
    plan_.product = product_name;
  }

  void check_argument(Tool tool, const StageArgument& argument) const {
    if (!is_hosts(tool)) {
      if (names_other_file(argument, call_.directory))
        throw NotUnderstood("a file named to " + std::string(to_string(tool)));
      return;
    }
    const std::string& word = argument.words.back();
    const bool is_known = argument.option == StageOption::preprocess_only ||
                          argument.option == StageOption::compile_only ||
                          (argument.meaning == StageValue::text && argument.words.size() == 2);
    const bool is_own_file = word == command_.source || word.starts_with(scratch_placeholder);
    if (!is_known && !is_own_file && !is_harmless_host_flag(word))
      throw NotUnderstood("host compiler option " + word.substr(0, word.find('=')));
  }

  void connect(Stage& stage) {
    // cicc's own copy of the device code is large, and nothing reads it.
    const std::string unused = stage.file_of(StageOption::device_code_file);
    for (const std::string& argument : stage.arguments) {
      const std::string file = scratch_file_in(argument);
      if (file.empty() || file == unused) continue;
      (produced_.contains(file) ? stage.inputs : stage.outputs).push_back(file);
    }
    // The host's source includes the launch stubs, which include the fatbins.
    if (stage.tool == Tool::host_compiler) {
      for (const Stage& earlier : plan_.stages) {
        if (earlier.tool == Tool::front_end)
          add_input(stage, earlier.value_of(StageOption::stub_file));
        for (const auto option : {StageOption::fatbin_header, StageOption::tile_fatbin_header})
          if (earlier.has(option)) add_input(stage, earlier.value_of(option));
      }
    }
    const bool rewrites_a_file =
        std::ranges::count(stage.inputs, stage.file_of(StageOption::output)) > 0;
    if (stage.inputs.empty() != (stage.tool == Tool::preprocessor) || rewrites_a_file)
      unknown_pipeline("the inputs of " + std::string(to_string(stage.tool)));
    produced_.insert(stage.outputs.begin(), stage.outputs.end());
  }

  void add_input(Stage& stage, const std::string& file) const {
    if (!produced_.contains(file)) unknown_pipeline("the inputs of the host compiler");
    if (std::ranges::count(stage.inputs, file) == 0) stage.inputs.push_back(file);
  }

  void name_preprocessor_targets() {
    for (Stage& stage : plan_.stages) {
      if (stage.tool != Tool::preprocessor) continue;
      if (stage.outputs.size() != 1) unknown_pipeline("the output of the preprocessor");
      for (const Stage& reader : plan_.stages)
        if (std::ranges::count(reader.inputs, stage.outputs[0]) > 0) stage.target = reader.target;
    }
  }

  const NvccCall& call_;
  const NvccCommand& command_;
  StagePlan plan_;
  std::set<std::string> produced_;
  std::string depfile_;
};

}  // namespace

bool Stage::has(StageOption option) const { return find_argument(*this, option).has_value(); }

std::string Stage::value_of(StageOption option) const {
  return std::string(find_argument(*this, option).value_or(StageArgument()).value);
}

std::string Stage::file_of(StageOption option) const { return scratch_file_in(value_of(option)); }

size_t Stage::output_index(StageOption option) const {
  const auto found = std::ranges::find(outputs, file_of(option));
  if (found == outputs.end()) unknown_pipeline("the outputs of " + std::string(to_string(tool)));
  return found - outputs.begin();
}

Arguments Stage::options_without_files() const {
  Arguments options;
  for (const StageArgument& argument : parse())
    for (const std::string& word : argument.words)
      if (argument.meaning != StageValue::file_name && !word.starts_with(scratch_placeholder))
        options.push_back(word);
  return options;
}

void Stage::set_value(StageOption option, std::string_view value) {
  if (const auto found = find_argument(*this, option)) replace_value(arguments, *found, value);
}

bool Stage::remove(StageOption option) {
  Arguments kept{arguments[0]};
  for (const StageArgument& argument : parse())
    if (argument.option != option)
      kept.insert(kept.end(), argument.words.begin(), argument.words.end());
  arguments.swap(kept);
  return arguments.size() < kept.size();
}

Arguments::iterator Stage::source_argument() {
  const StageArgument output = find_argument(*this, StageOption::output).value();
  return arguments.begin() + (output.words.data() - arguments.data()) - 1;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it may be one of the names replaced
void Stage::rename(std::string file, const std::string& new_name) {
  const std::string folder(scratch_placeholder);
  std::ranges::replace(arguments, folder + file, folder + new_name);
  std::ranges::replace(inputs, file, new_name);
  std::ranges::replace(outputs, file, new_name);
}

std::string StagePlan::module_id_file() const {
  return std::ranges::find(stages, Tool::cicc, &Stage::tool)->file_of(StageOption::module_id_file);
}

bool StagePlan::is_consumed(const std::string& file) const {
  return file == product || std::ranges::any_of(stages, [&](const Stage& stage) {
           return std::ranges::count(stage.inputs, file) > 0;
         });
}

void StagePlan::write_object_to(const std::string& output) {
  Stage& host = stages.back();
  if (host.tool != Tool::host_compiler) return;
  std::ranges::replace(host.arguments, std::string(scratch_placeholder) + product, output);
  host.outputs.clear();
  product.clear();
}

std::string run_dryrun(const NvccCall& call, const NvccCommand& command) {
  // `--keep` gives the scratch files fixed names in place of ones with a process id.
  Arguments arguments{call.nvcc, "--dryrun", "--keep", "--keep-dir",
                      std::string(scratch_placeholder.substr(0, scratch_placeholder.size() - 1))};
  append(arguments, command.arguments);
  // Even a dry run makes temporary files, and leaves them if it is killed.
  const TemporaryDirectory scratch;
  Invocation invocation{arguments, call.environment, call.directory};
  invocation.environment["TMPDIR"] = scratch.path();
  Outcome outcome = run(invocation);
  if (!outcome.ok()) throw NotUnderstood("nvcc refuses the command");
  if (!outcome.out.empty()) unknown_pipeline("output from a dry run");
  return std::move(outcome.err);
}

StagePlan read_stage_plan(std::string_view dryrun, const NvccCall& call,
                          const NvccCommand& command) {
  return PlanReader(call, command).read(dryrun);
}

}  // namespace cubinet::toolkit
