#include "toolkit/command.h"

#include <algorithm>
#include <fstream>

#include "toolkit/command_targets.h"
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
      expanded.response_files.emplace_back(name);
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

bool names_an_output(const NvccArgument& argument) {
  return argument.kind == OptionKind::output || argument.kind == OptionKind::depfile_path ||
         argument.kind == OptionKind::depfile_target;
}

void check_can_be_cached(const NvccArgument& argument, const ExpandedCommand& expanded) {
  // Unless nvcc is told to pass it on, an unknown option is one of its own that is new to us.
  const bool is_new = argument.kind == OptionKind::unknown &&
                      (expanded.last(OptionKind::forwards_unknown) == nullptr ||
                       !is_harmless_host_flag(argument.words[0]));
  if (argument.kind == OptionKind::uncached || argument.kind == OptionKind::link || is_new)
    throw NotUnderstood("option " + argument.name);
  if (argument.lacks_value) throw NotUnderstood("an option without its value");
  if (argument.kind == OptionKind::gpu_architecture && argument.value == "native")
    throw NotUnderstood("-arch=native");
  // The plan confirms the other names, but never shows this one.
  if (argument.kind == OptionKind::depfile_target && argument.is_indirect)
    throw NotUnderstood("-MT in a response file");
  const bool is_repeated = &argument != expanded.last(argument.kind);
  if (argument.kind == OptionKind::input && is_repeated) throw NotUnderstood("several input files");
  if (names_an_output(argument) && (is_repeated || argument.value.empty()))
    throw NotUnderstood("an output named twice");
}

// With nvcc's defaults for the names that are not given.
NvccCommand files_of(const ExpandedCommand& expanded) {
  const auto value_or = [&](OptionKind kind, const std::string& otherwise) {
    const NvccArgument* argument = expanded.last(kind);
    return argument ? argument->value : otherwise;
  };
  const NvccArgument* phase = expanded.last(OptionKind::phase);
  if (!phase) throw NotUnderstood("not a compile-only command");
  NvccCommand command{.source = value_or(OptionKind::input, ""),
                      .makes_object = phase->extension == ".o"};
  if (command.source.empty()) throw NotUnderstood("no input file");

  fs::path name = fs::path(command.source).filename();
  command.output = value_or(OptionKind::output, name.replace_extension(phase->extension));
  // nvcc names an object as the depfile's target, whatever the phase.
  name = fs::path(command.source).filename().replace_extension(".o");
  const DepfileRequest depfile{
      value_or(OptionKind::depfile_path, fs::path(command.output).replace_extension(".d")),
      value_or(OptionKind::depfile_target, value_or(OptionKind::output, name)),
      expanded.last(OptionKind::depfile_without_system) == nullptr,
      expanded.last(OptionKind::depfile_phony_targets) != nullptr};
  if (command.output == "-" || depfile.path == "-") throw NotUnderstood("output to a stream");
  if (expanded.last(OptionKind::depfile) || !depfile.system_headers) command.depfile = depfile;
  return command;
}

}  // namespace

const NvccArgument* ExpandedCommand::last(OptionKind kind) const {
  const auto found =
      std::ranges::find(arguments.rbegin(), arguments.rend(), kind, &NvccOption::kind);
  return found == arguments.rend() ? nullptr : &*found;
}

std::vector<const NvccArgument*> ExpandedCommand::sources() const {
  std::vector<const NvccArgument*> found;
  for (const NvccArgument& argument : arguments)
    if (argument.kind == OptionKind::input &&
        (last(OptionKind::language) != nullptr ||
         !is_one_of(fs::path(argument.value).extension().native(), {".o", ".a", ".so"})))
      found.push_back(&argument);
  return found;
}

// Clang says `-x cuda`.
std::vector<const NvccArgument*> ExpandedCommand::cuda_sources() const {
  const NvccArgument* language = last(OptionKind::language);
  std::vector<const NvccArgument*> found = sources();
  std::erase_if(found, [&](const NvccArgument* source) {
    return language ? !language->value.starts_with("cu") : !source->value.ends_with(".cu");
  });
  return found;
}

bool ExpandedCommand::compiles() const {
  return std::ranges::none_of(arguments, [](const NvccArgument& argument) {
    return is_one_of(argument.short_name, {"-E", "-M", "-MM", "-dryrun", "-clean", "-h", "-V"});
  });
}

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

  const ExpandedCommand expanded = expand_nvcc_command(arguments, directory, added);
  if (expanded.last(OptionKind::input) != nullptr && expanded.sources().empty())
    throw NotUnderstood("a link");
  for (const NvccArgument& argument : expanded.arguments) check_can_be_cached(argument, expanded);
  NvccCommand command = files_of(expanded);
  if (command.source == "-" || is_stream(directory / command.source))
    throw NotUnderstood("input from a stream");
  command.response_files = expanded.response_files;
  const NvccArgument* ccbin = expanded.last(OptionKind::host_compiler);
  command.host_compiler = ccbin ? ccbin->value : variable_of("NVCC_CCBIN", added).value_or("");

  for (const NvccArgument& argument : expanded.arguments) {
    if (argument.kind == OptionKind::threads) continue;
    if (!argument.is_indirect) append(command.arguments, argument.words);
    if (!names_an_output(argument)) command.flags.push_back(argument.words);
    if (argument.kind == OptionKind::include_folder)
      for (const std::string_view folder : argument.values())
        command.include_folders.emplace_back(folder);
  }
  command.targets = requested_targets(expanded);
  command.option_texts = expanded.texts;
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
  return name == "/dev/stdin" || name.starts_with("/dev/fd/") ||
         name.starts_with("/proc/self/fd/") || fs::is_fifo(status_of(path));
}

}  // namespace cubinet::toolkit
