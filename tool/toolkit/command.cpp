#include "toolkit/command.h"

#include <algorithm>
#include <fstream>

#include "toolkit/host_flags.h"
#include "toolkit/shell_words.h"
#include "util/append.h"
#include "util/settings.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

void add_arguments(const Arguments& arguments, const fs::path& directory, int depth,
                   ExpandedCommand& expanded);

void add_text(std::string text, const fs::path& directory, int depth, ExpandedCommand& expanded) {
  constexpr int deepest = 15;
  if (depth > deepest) throw NotUnderstood("response files nested too deeply");
  expanded.texts.push_back(text);
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  add_arguments(split_shell_words(text, /*literal=*/true), directory, depth, expanded);
}

void add_arguments(const Arguments& arguments, const fs::path& directory, int depth,
                   ExpandedCommand& expanded) {
  for (NvccArgument& argument : parse_nvcc_arguments(arguments)) {
    argument.is_indirect = depth > 0;
    expanded.arguments.push_back(argument);
    if (argument.kind != OptionKind::response_file) continue;
    for (const std::string_view name : argument.values()) {
      if (is_stream(directory / name)) throw NotUnderstood("input from a stream");
      const auto text = try_read_file(directory / name);
      if (!text) throw NotUnderstood("an unreadable response file");
      add_text(*text, directory, depth + 1, expanded);
    }
  }
}

bool is_read_by_compilers(std::string_view name) {
  constexpr std::string_view names =
      " INCLUDES SYSTEM_INCLUDES CICC_PATH compiler-bindir CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH"
      " COMPILER_PATH BINUTILS_ROOT G++_ROOT SOURCE_DATE_EPOCH CCC_OVERRIDE_OPTIONS LD_PRELOAD"
      " LLVM_OVERRIDE_PRODUCER LANG LANGUAGE LC_ALL LC_CTYPE LC_MESSAGES NOCOLOR ";
  constexpr std::string_view prefixes[] = {"NVCC_",   "NVVM",       "LIBNVVM", "NV_NVVM",
                                           "CUDAFE_", "PTXAS_",     "OCG_",    "LLVMC_",
                                           "EDG_",    "FINALIZER_", "GCC_"};
  return is_in(names, name) ||
         std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

// The first processor's model and features.
std::string cpu_description() {
  std::ifstream file("/proc/cpuinfo");
  std::string description;
  for (std::string line; std::getline(file, line) && !line.empty();)
    if (!contains(line, "MHz") && !contains(lowercase(line), "bogomips")) description += line;
  return description;
}

class CommandReader {
 public:
  NvccCommand read(const ExpandedCommand& expanded) {
    forwards_unknown_ =
        std::ranges::count(expanded.arguments, OptionKind::forwards_unknown, &NvccOption::kind) > 0;
    for (const NvccArgument& argument : expanded.arguments) {
      read_argument(argument);
      if (argument.kind == OptionKind::threads) continue;
      if (!argument.is_indirect) append(command_.arguments, argument.words);
      if (!name_set_by(argument)) command_.flags.push_back(argument.words);
    }
    command_.option_texts = expanded.texts;
    if (extension_.empty()) throw NotUnderstood("not a compile-only command");
    if (command_.source.empty()) throw NotUnderstood("no input file");
    name_outputs();
    return std::move(command_);
  }

 private:
  std::string* name_set_by(const NvccArgument& argument) {
    if (argument.kind == OptionKind::output) return &command_.output;
    if (argument.kind == OptionKind::depfile_path) return &depfile_.path;
    return argument.kind == OptionKind::depfile_target ? &depfile_.target : nullptr;
  }

  void read_argument(const NvccArgument& argument) {
    if (argument.lacks_value) throw NotUnderstood("an option without its value");
    if (std::string* name = name_set_by(argument)) {
      if (!name->empty() || argument.value.empty()) throw NotUnderstood("an output named twice");
      *name = argument.value;
    }
    switch (argument.kind) {
      case OptionKind::unknown:
        // Unless nvcc is told to pass it on, it is an option of nvcc's own that is new to us.
        if (forwards_unknown_ && is_harmless_host_flag(argument.words[0])) break;
        [[fallthrough]];
      case OptionKind::uncached:
        throw NotUnderstood("option " + argument.name);
      case OptionKind::input:
        if (!command_.source.empty()) throw NotUnderstood("several input files");
        command_.source = argument.value;
        break;
      case OptionKind::phase:
        extension_ = argument.extension;
        break;
      case OptionKind::depfile_without_system:
        depfile_.system_headers = false;
        [[fallthrough]];
      case OptionKind::depfile:
        wants_depfile_ = true;
        break;
      case OptionKind::depfile_phony_targets:
        depfile_.phony_targets = true;
        break;
      case OptionKind::depfile_target:
        // The plan confirms the other names, but never shows this one.
        if (argument.is_indirect) throw NotUnderstood("-MT in a response file");
        break;
      case OptionKind::response_file:
        for (const auto name : argument.values()) command_.response_files.emplace_back(name);
        break;
      case OptionKind::host_compiler:
        command_.host_compiler = argument.value;
        break;
      case OptionKind::gpu_architecture:
        if (argument.value == "native") throw NotUnderstood("-arch=native");
        break;
      default:
        break;
    }
  }

  void name_outputs() {
    const auto output_or_source_as = [&](std::string_view extension) -> std::string {
      if (!command_.output.empty()) return command_.output;
      return fs::path(command_.source).filename().replace_extension(extension);
    };
    // nvcc names an object here, whatever the phase.
    if (depfile_.target.empty()) depfile_.target = output_or_source_as(".o");
    command_.output = output_or_source_as(extension_);
    command_.makes_object = extension_ == ".o";
    if (command_.output == "-" || depfile_.path == "-") throw NotUnderstood("output to a stream");
    if (depfile_.path.empty()) depfile_.path = fs::path(command_.output).replace_extension(".d");
    if (wants_depfile_) command_.depfile = depfile_;
  }

  NvccCommand command_;
  DepfileRequest depfile_;
  bool wants_depfile_ = false;
  bool forwards_unknown_ = false;
  std::string_view extension_;
};

}  // namespace

ExpandedCommand expand_nvcc_command(const Arguments& arguments, const fs::path& directory,
                                    const Environment& added) {
  ExpandedCommand expanded;
  add_text(variable_of("NVCC_PREPEND_FLAGS", added).value_or(""), directory, 1, expanded);
  add_arguments(arguments, directory, 0, expanded);
  add_text(variable_of("NVCC_APPEND_FLAGS", added).value_or(""), directory, 1, expanded);
  return expanded;
}

NvccCommand read_nvcc_command(const Arguments& arguments, const fs::path& directory,
                              const Environment& added) {
  for (const char* side_output :
       {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "GCC_COMPARE_DEBUG", "CC_LOG_DIAGNOSTICS",
        "CC_PRINT_HEADERS", "CC_PRINT_HEADERS_FORMAT", "CC_PRINT_INTERNAL_STAT", "CC_PRINT_OPTIONS",
        "CC_PRINT_PROC_STAT", "DUMP_KNOBS_TO_FILE"})
    if (variable_of(side_output, added))
      throw NotUnderstood(std::string("variable ") + side_output);

  NvccCommand command = CommandReader().read(expand_nvcc_command(arguments, directory, added));
  if (is_stream(directory / command.source)) throw NotUnderstood("input from a stream");
  if (command.host_compiler.empty())
    command.host_compiler = variable_of("NVCC_CCBIN", added).value_or("");
  for (const std::string& variable : compiler_variables(added))
    (variable.starts_with("NVCC_") ? command.nvcc_variables : command.surroundings)
        .push_back(variable);
  if (std::ranges::any_of(command.flags,
                          [](auto& words) { return contains(words.back(), "=native"); }))
    command.surroundings.push_back("the CPU=" + cpu_description());
  return command;
}

std::vector<std::string> compiler_variables(Environment added) {
  added.insert(settings().variables.begin(), settings().variables.end());
  std::vector<std::string> variables;
  for (const auto& [name, value] : added)
    if (is_read_by_compilers(name)) variables.push_back(name + '=' + value);
  return variables;
}

std::optional<std::string> variable_of(const std::string& name, const Environment& added) {
  const auto found = added.find(name);
  return found == added.end() ? environment_variable(name) : found->second;
}

bool is_stream(const fs::path& path) {
  const std::string& name = path.native();
  std::error_code ignored;
  return name == "/dev/stdin" || name.starts_with("/dev/fd/") ||
         name.starts_with("/proc/self/fd/") || fs::is_fifo(path, ignored);
}

}  // namespace cubinet::toolkit
