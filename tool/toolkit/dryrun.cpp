#include "toolkit/dryrun.h"

#include <algorithm>
#include <set>

#include "toolkit/file_arguments.h"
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
  if (stage.has("-E") && stage.has("-D__CUDACC__")) return Tool::preprocessor;
  if (stage.has("-c") && stage.value_of("-x") == "c++" && !stage.value_of("-o").empty())
    return Tool::host_compiler;
  unknown_pipeline(name);
}

std::string target_of(const Stage& stage) {
  if (stage.tool == Tool::cicc) return stage.value_of("-arch");
  const bool assembles = stage.tool == Tool::ptxas || stage.tool == Tool::tileiras;
  for (const std::string& argument : stage.arguments)
    if (assembles && argument.starts_with("-arch=")) return argument.substr(6);
  return "host";
}

// For names that nvcc itself would fail on.
void repair_names(Stage& stage) {
  for (size_t i = 1; i < stage.arguments.size(); ++i) {
    std::string& argument = stage.arguments[i];
    const std::string& option = stage.arguments[i - 1];
    // fatbinary splits at a comma.
    const size_t at = argument.find(scratch_placeholder);
    if (at != std::string::npos && (argument.ends_with(".ptx") || argument.ends_with(".cubin")))
      std::replace(argument.begin() + static_cast<ptrdiff_t>(at), argument.end(), ',', '_');
    // nvcc escapes an apostrophe where a shell would keep the backslash.
    if (argument.starts_with("-I") || option == "-isystem" || option == "-include")
      argument = replace_all(argument, "\\'", "'");
  }
}

class PlanReader {
 public:
  PlanReader(const compile::CompileJob& job, const NvccCommand& command)
      : job_(job), command_(command), plan_{.environment = job.environment} {}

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
    if (!step.starts_with(cicc)) return split_shell_words(step, job_.literal_arguments);
    Arguments arguments = split_shell_words(step.substr(cicc.size()), job_.literal_arguments);
    arguments.insert(arguments.begin(), plan_.environment["CICC_PATH"] + "/cicc");
    return arguments;
  }

  void add_stage(Stage stage) {
    if (stage.arguments.empty()) unknown_pipeline("an empty stage");
    stage.tool = identify(stage);
    stage.target = target_of(stage);
    stage.arguments[0] = find_tool(stage.arguments[0]);
    redirect_product(stage);
    if (job_.literal_arguments) repair_names(stage);
    if (stage.tool == Tool::preprocessor || stage.tool == Tool::host_compiler)
      check_host_flags(stage);
    else
      check_reads_only_scratch(stage);
    connect(stage);
    plan_.stages.push_back(std::move(stage));
  }

  std::string find_tool(const std::string& name) {
    const auto path = find_program(contains(name, "/") ? (job_.directory / name).string() : name,
                                   plan_.environment["PATH"]);
    if (!path) throw NotUnderstood("a missing tool");
    return *path;
  }

  // The user's file is written whole, and only once all is well.
  void redirect_product(Stage& stage) {
    const std::string scratch_path = std::string(scratch_placeholder).append(product_name);
    for (size_t i = 1; i < stage.arguments.size(); ++i) {
      std::string& argument = stage.arguments[i];
      // From compute_90 on, ptxas checks the PTX that `-ptx` has written.
      const bool is_checked = stage.tool == Tool::ptxas && i + 1 == stage.arguments.size();
      if (argument == command_.output && (stage.arguments[i - 1] == "-o" || is_checked))
        argument = scratch_path;
      else if (argument == "--create=" + command_.output)
        argument = "--create=" + scratch_path;
    }
    plan_.product = product_name;
  }

  void check_host_flags(const Stage& stage) const {
    for (size_t i = 1; i < stage.arguments.size(); ++i) {
      const std::string& argument = stage.arguments[i];
      if (host_flag_takes_value(argument))
        ++i;
      else if (argument != "-E" && argument != "-c" && argument != "-o" &&
               argument != command_.source && !argument.starts_with(scratch_placeholder) &&
               !is_harmless_host_flag(argument))
        throw NotUnderstood("host compiler option " + argument.substr(0, argument.find('=')));
    }
  }

  void check_reads_only_scratch(const Stage& stage) const {
    if (names_other_files(stage.arguments, job_.directory))
      throw NotUnderstood("a file named to " + std::string(to_string(stage.tool)));
  }

  void connect(Stage& stage) {
    // cicc's own copy of the device code is large, and nothing reads it.
    const std::string unused = stage.file_of("--gen_device_file_name");
    for (const std::string& argument : stage.arguments) {
      const std::string file = scratch_file_in(argument);
      if (file.empty() || file == unused) continue;
      (produced_.contains(file) ? stage.inputs : stage.outputs).push_back(file);
    }
    // The host's source includes the launch stubs, which include the fatbins.
    if (stage.tool == Tool::host_compiler) {
      for (const Stage& earlier : plan_.stages) {
        if (earlier.tool == Tool::front_end) add_input(stage, earlier.value_of("--stub_file_name"));
        for (const char* option : {"--include_file_name", "--include_alt_file_name"})
          if (earlier.has(option)) add_input(stage, earlier.value_of(option));
      }
    }
    const bool rewrites_a_file = std::ranges::count(stage.inputs, stage.file_of("-o")) > 0;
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

  const compile::CompileJob& job_;
  const NvccCommand& command_;
  StagePlan plan_;
  std::set<std::string> produced_;
  std::string depfile_;
};

}  // namespace

std::string_view to_string(Tool tool) {
  constexpr std::string_view names[] = {"preprocess", "cudafe++",  "cicc",        "ptxas",
                                        "tileiras",   "fatbinary", "host compile"};
  return names[static_cast<size_t>(tool)];
}

bool Stage::has(std::string_view argument) const {
  return std::ranges::find(arguments, argument) != arguments.end();
}

std::string Stage::value_of(std::string_view option) const {
  const auto found = std::ranges::find(arguments, option);
  return arguments.end() - found < 2 ? "" : found[1];
}

std::string Stage::file_of(std::string_view option) const {
  return scratch_file_in(value_of(option));
}

size_t Stage::output_index(std::string_view option) const {
  const auto found = std::ranges::find(outputs, file_of(option));
  if (found == outputs.end()) unknown_pipeline("no output for " + std::string(option));
  return found - outputs.begin();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it may be one of the names replaced
void Stage::rename(std::string file, const std::string& new_name) {
  const std::string folder(scratch_placeholder);
  std::ranges::replace(arguments, folder + file, folder + new_name);
  std::ranges::replace(inputs, file, new_name);
  std::ranges::replace(outputs, file, new_name);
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

std::string run_dryrun(const compile::CompileJob& job, const NvccCommand& command) {
  // `--keep` gives the scratch files fixed names in place of ones with a process id.
  Arguments arguments{job.nvcc, "--dryrun", "--keep", "--keep-dir",
                      std::string(scratch_placeholder.substr(0, scratch_placeholder.size() - 1))};
  append(arguments, command.arguments);
  // Even a dry run makes temporary files, and leaves them if it is killed.
  const TemporaryDirectory scratch;
  Invocation invocation{arguments, job.environment, job.directory};
  invocation.environment["TMPDIR"] = scratch.path();
  Outcome outcome = run(invocation);
  if (!outcome.ok()) throw NotUnderstood("nvcc refuses the command");
  if (!outcome.out.empty()) unknown_pipeline("output from a dry run");
  return std::move(outcome.err);
}

StagePlan read_stage_plan(std::string_view dryrun, const compile::CompileJob& job,
                          const NvccCommand& command) {
  return PlanReader(job, command).read(dryrun);
}

}  // namespace cubinet::toolkit
