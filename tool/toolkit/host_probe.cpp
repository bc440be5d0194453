#include "toolkit/host_probe.h"

#include <algorithm>

#include "toolkit/host_flags.h"
#include "toolkit/shell_words.h"
#include "toolkit/stand_ins.h"
#include "toolkit/wrapper.h"
#include "util/append.h"
#include "util/diagnostic.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

[[noreturn]] void unknown_host_compiler() { throw NotUnderstood("an unknown host compiler"); }

Outcome run_in_english(Arguments arguments, Environment environment, const fs::path& directory) {
  environment["LC_ALL"] = "C";
  return run({std::move(arguments), std::move(environment), directory});
}

// The preprocessor's command, less these options, its input and its output.
Arguments command_without(Stage preprocessor, std::initializer_list<StageOption> options) {
  for (const StageOption option : options) preprocessor.remove(option);
  return {preprocessor.arguments.begin(), preprocessor.source_argument()};
}

std::vector<std::string> search_path_in(std::string_view listing) {
  std::vector<std::string> folders;
  bool in_search_list = false;
  for (const std::string_view line : lines(listing)) {
    if (line == "End of search list.") break;
    if (line.ends_with("search starts here:"))
      in_search_list = true;
    else if (line.starts_with("ignoring ") && line.ends_with('"'))  // missing, or a duplicate
      folders.emplace_back(line.substr(0, line.size() - 1).substr(line.find('"') + 1));
    else if (in_search_list)
      folders.emplace_back(line.substr(1));
  }
  return folders;
}

// With `-pipe`, the commands name no temporary file.
Arguments question_for(const Stage& preprocessor) {
  Arguments arguments = command_without(preprocessor, {StageOption::preprocess_only});
  append(arguments, {"-###", "-c", "-pipe", "/dev/null", "-o", "/dev/null"});
  return arguments;
}

std::vector<std::string_view> commands_in(std::string_view answer) {
  std::vector<std::string_view> commands = lines(answer);
  std::erase_if(commands,
                [](auto line) { return !line.starts_with(' ') || line.starts_with(" ("); });
  return commands;
}

// The dynamic loader lists them, and a static program only gives its version.
std::vector<std::string> libraries_of(const std::string& program, Environment environment) {
  environment["LD_TRACE_LOADED_OBJECTS"] = "1";
  const std::string listing = run({{program, "--version"}, std::move(environment)}).out;
  std::vector<std::string> libraries;
  for (const std::string_view line : lines(listing))
    if (const std::string_view found = text_after(line, " => "); found.starts_with('/'))
      libraries.emplace_back(found.substr(0, found.rfind(" (")));
  return libraries;
}

std::optional<Unwrapped> unwrap_host_compiler(const std::string& driver,
                                              const Environment& environment) {
  const std::string placeholder = "-DARGUMENTS";
  std::optional<Unwrapped> real = unwrap({driver, {placeholder}, environment});
  if (real && is_compiler_cache(real->program)) {
    const auto next = program_behind_link(real->program.filename(), environment);
    if (!next) return std::nullopt;
    real->program = *next;
    real = unwrap(*real);
  }
  return real;
}

// With the route to the compiler, since PATH or a variable may lead a script to another wrapper.
Digest digest_of_answer(std::string_view answer, const std::string& driver, const NvccCall& call,
                        const PortablePaths& paths) {
  Hasher hasher;
  for (const std::string_view command : commands_in(answer)) hasher.add(paths.to_portable(command));
  if (const auto real = unwrap_host_compiler(driver, call.environment)) {
    for (const std::string& script : real->scripts) hasher.add(paths.to_portable(script));
    hasher.add(paths.to_portable(real->program.native()));
  }
  return hasher.finish();
}

// Flags that a specs file or Clang's driver may add, and that read a file of their own.
bool loads_more_than_headers(std::string_view flag) {
  return is_in(" -load -include-pch ", flag) || flag.starts_with("-fplugin") ||
         flag.starts_with("-fpass-plugin") || flag.starts_with("-fprofile-use");
}

class HostProber {
 public:
  HostProber(const NvccCall& call, const StagePlan& plan) : call_(call), plan_(plan) {}

  HostProbe probe(const PortablePaths& paths) {
    probe_.driver = plan_.stages.front().arguments[0];
    ask_search_path();
    probe_.question = question_for(plan_.stages.front());
    const std::string answer =
        run_in_english(probe_.question, plan_.environment, call_.directory).err;
    probe_.answer = digest_of_answer(answer, probe_.driver, call_, paths);
    read_answer(answer);
    if (probe_.is_gcc) add_system_folders();
    identify_driver();
    if (!probe_.must_be_asked_again) find_absent_files(std::string(text_after(answer, "Target:")));
    if (const auto flag = std::ranges::find_if(probe_.flags, loads_more_than_headers);
        flag != probe_.flags.end())
      probe_.unknown_part = *flag;
    return std::move(probe_);
  }

 private:
  void ask_search_path() {
    const InstalledCompiler compiler =
        identify_host_compiler(command_without(plan_.stages.front(), {StageOption::preprocess_only,
                                                                      StageOption::forced_include,
                                                                      StageOption::forced_macros}),
                               plan_.environment, call_.directory);
    if (!compiler.search_path) unknown_host_compiler();
    probe_.search_path = *compiler.search_path;
    for (const std::string& folder : probe_.search_path)
      if (folder.ends_with(" (headermap)")) throw NotUnderstood("a header map");
  }

  void read_answer(std::string_view answer) {
    for (const std::string_view command : commands_in(answer)) {
      const Arguments words = split_shell_words(command, /*literal=*/true);
      const auto program =
          words.empty() ? std::nullopt : find_program(words[0], plan_.environment.at("PATH"));
      if (!program) unknown_host_compiler();
      if (compiler_.empty()) {
        compiler_ = *program;
        probe_.flags = words;
      }
      probe_.files.push_back(*program);
      if (is_script(*program))
        probe_.unknown_part = *program;
      else
        append(probe_.files, libraries_of(*program, plan_.environment));
    }
    if (compiler_.empty()) unknown_host_compiler();
    probe_.is_gcc = compiler_.filename() == "cc1plus";
    for (const std::string_view line : lines(answer))
      if (line.starts_with("Reading specs from "))
        probe_.files.push_back(call_.directory / text_after(line, " from "));
  }

  // `-v` gives GCC's own folders by their real paths, which hides a link such as the sysroot.
  void add_system_folders() {
    const Stage compiler{.arguments = probe_.flags};
    for (const char* folder : {"/usr/local/include", "/usr/include"}) {
      const std::string path = compiler.value_of(StageOption::system_root) + folder;
      probe_.search_path.push_back(path);
      if (compiler.has(StageOption::multiarch))
        probe_.search_path.push_back(path + '/' + compiler.value_of(StageOption::multiarch));
    }
  }

  void identify_driver() {
    const auto real = unwrap_host_compiler(probe_.driver, plan_.environment);
    // `-###` shows the flags that a script adds, but not its exports, nor what a flag reads.
    const bool only_adds_flags = real && real->environment == plan_.environment &&
                                 std::ranges::all_of(real->arguments, is_harmless_host_flag);
    const bool is_real =
        only_adds_flags &&
        (probe_.is_gcc ? search(MappedFile(real->program).bytes(), "COLLECT_GCC_OPTIONS")
                       : is_same_file(real->program, compiler_));
    if (!is_real) {
      probe_.unknown_part = probe_.driver;
      return;
    }
    append(probe_.files, real->scripts);
    probe_.files.push_back(real->program);
    probe_.must_be_asked_again = !probe_.is_gcc || real->program != probe_.driver;
  }

  void find_absent_files(const std::string& machine) {
    const std::string listing =
        run_in_english({probe_.driver, "-print-search-dirs"}, plan_.environment, call_.directory)
            .out;
    const auto look_for = [&](const Arguments& names, std::string_view heading) {
      for (const fs::path folder : split(text_after(listing, heading), ":"))
        for (const std::string& name : names)
          if (!path_exists(call_.directory / folder / name)) probe_.absent.push_back(folder / name);
    };
    look_for({"specs", "cc1plus", "as", machine + "-as"}, "programs: =");
    look_for({"specs"}, "libraries: =");
  }

  const NvccCall& call_;
  const StagePlan& plan_;
  HostProbe probe_;
  fs::path compiler_;  // cc1plus, or Clang itself
};

}  // namespace

InstalledCompiler identify_host_compiler(Arguments command, const Environment& environment,
                                         const fs::path& directory) {
  InstalledCompiler compiler{command[0]};
  append(command, {"-E", "-dM", "-v", "-x", "c++", "/dev/null"});
  Outcome outcome;
  try {
    outcome = run_in_english(command, environment, directory);
  } catch (const Error&) {
    return compiler;
  }
  if (outcome.ok() && contains(outcome.err, "\nEnd of search list."))
    compiler.search_path = search_path_in(outcome.err);

  // Every compiler claims to be GCC, and some to be Clang.
  const std::string& macros = outcome.out;
  if (contains(macros, "#define __NVCOMPILER ") || contains(macros, "#define __INTEL_"))
    return compiler;
  const int clang = number_at_start(text_after(macros, "#define __clang_major__ ")).value_or(0);
  compiler.major =
      clang != 0 ? clang : number_at_start(text_after(macros, "#define __GNUC__ ")).value_or(0);
  if (compiler.major != 0) compiler.family = clang != 0 ? "clang" : "gcc";
  return compiler;
}

HostProbe probe_host_compiler(const NvccCall& call, const StagePlan& plan,
                              const PortablePaths& paths) {
  return HostProber(call, plan).probe(paths);
}

Digest ask_again(const Arguments& question, const NvccCall& call, const PortablePaths& paths) {
  const std::string answer = run_in_english(question, call.environment, call.directory).err;
  return digest_of_answer(answer, question[0], call, paths);
}

}  // namespace cubinet::toolkit
