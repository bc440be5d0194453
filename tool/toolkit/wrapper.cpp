#include "toolkit/wrapper.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "toolkit/command.h"
#include "toolkit/not_understood.h"
#include "toolkit/stand_ins.h"
#include "util/append.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

[[noreturn]] void beyond_the_subset() { throw NotUnderstood("a wrapper script"); }

// Whether a shell takes the text as it stands, outside quotes.
bool needs_no_quotes(std::string_view text) { return text.empty() || shell_quote(text) == text; }

std::string_view variable_name_at(std::string_view text) {
  if (text.empty() || is_digit(text[0])) return {};
  return {text.begin(), std::ranges::find_if_not(text, is_word_character)};
}

bool starts_with_assignment(std::string_view text) {
  const std::string_view name = variable_name_at(text);
  return !name.empty() && text.substr(name.size()).starts_with('=');
}

// The shell sets or reads these itself.
bool belongs_to_shell(std::string_view name) {
  return name.starts_with("BASH") ||
         is_in(
             " _ COMP_WORDBREAKS DIRSTACK EPOCHREALTIME EPOCHSECONDS EUID FUNCNAME GROUPS HISTCMD"
             " HOSTNAME HOSTTYPE IFS LINENO MACHTYPE OLDPWD OPTERR OPTIND OSTYPE PIPESTATUS PPID"
             " PS1 PS2 PS4 PWD RANDOM SECONDS SHELL SHELLOPTS SHLVL SRANDOM TERM UID ",
             name);
}

// Acts on a call as its script would, or throws NotUnderstood.
class ScriptReader {
 public:
  ScriptReader(std::string_view text, Unwrapped& call) : rest_(text), call_(call) {}

  void read() {
    read_interpreter();
    for (skip_to_command(); !rest_.empty(); skip_to_command()) {
      if (skip("set ")) {
        read_options();
      } else if (skip("export ")) {
        read_export();
      } else if (!read_assignments()) {
        const bool replaces_shell = skip("exec ");
        const Arguments command = read_words();
        skip_to_command();
        if (!replaces_shell && !rest_.empty()) break;
        pass_on(command);
        return;
      }
    }
    beyond_the_subset();
  }

 private:
  bool skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view take_until(std::string_view ends) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  // Returns false at the end of the command.
  bool skip_to_word() {
    while (skip(" ") || skip("\t") || skip("\\\n")) continue;
    if (rest_.starts_with('#')) take_until("\n");
    return !rest_.empty() && rest_[0] != '\n';
  }

  void skip_to_command() {
    while (!skip_to_word() && skip("\n")) continue;
  }

  void read_interpreter() {
    std::vector<std::string_view> words = split(take_until("\n").substr(2), " \t");
    if (words.size() == 2 && words[0].ends_with("/env")) words.erase(words.begin());
    if (words.size() == 2 && words[1] == "-e") words.pop_back();
    const std::string shell = words.size() == 1 ? fs::path(words[0]).filename() : "";
    const bool reads_another_file =
        shell == "bash" && !variable_of("BASH_ENV", call_.environment).value_or("").empty();
    if (!is_in(" sh dash bash ", shell) || reads_another_file) beyond_the_subset();
  }

  void read_options() {
    const std::string options = join(read_words(), " ");
    if (!is_one_of(options, {"-e", "-u", "-eu", "-o pipefail", "-eo pipefail", "-euo pipefail"}))
      beyond_the_subset();
    unset_is_error_ = unset_is_error_ || contains(options, "u");
  }

  std::string read_name() {
    const std::string_view name = variable_name_at(rest_);
    if (name.empty() || belongs_to_shell(name)) beyond_the_subset();
    rest_.remove_prefix(name.size());
    return std::string(name);
  }

  void read_export() {
    while (skip_to_word()) {
      const std::string name = read_name();
      const std::optional<std::string> value = skip("=") ? read_word() : value_of(name);
      if (!value) beyond_the_subset();
      on_this_line_[name] = *value;
    }
    if (on_this_line_.empty()) beyond_the_subset();
    assign(/*exports=*/true);
  }

  // Returns false if a command follows them on the line.
  bool read_assignments() {
    while (skip_to_word() && starts_with_assignment(rest_)) {
      const std::string name = read_name();
      skip("=");
      on_this_line_[name] = read_word();
    }
    if (skip_to_word()) return false;
    assign(/*exports=*/false);
    return true;
  }

  void assign(bool exports) {
    for (const auto& [name, value] : std::exchange(on_this_line_, {}))
      (exports || variable_of(name, call_.environment) ? call_.environment : locals_)[name] = value;
  }

  std::optional<std::string> value_of(const std::string& name) const {
    // Shells differ on which value the rest of the line sees, and each has a PATH to fall back on.
    const auto exported = variable_of(name, call_.environment);
    if (on_this_line_.contains(name) || (name == "PATH" && !exported)) beyond_the_subset();
    return exported || !locals_.contains(name) ? exported : locals_.at(name);
  }

  Arguments read_words() {
    Arguments words;
    while (skip_to_word()) {
      if (skip("\"$@\"") || skip("\"${@}\"")) {
        append(words, call_.arguments);
        if (!read_word().empty()) beyond_the_subset();
      } else {
        words.push_back(read_word());
        // The shell drops an empty word, unless it was quoted.
        if (words.back().empty()) beyond_the_subset();
      }
    }
    return words;
  }

  std::string read_word() {
    std::string word;
    while (!rest_.empty() && !contains(" \t\n", rest_.substr(0, 1))) {
      if (skip("'")) {
        word += take_until("'");
        if (!skip("'")) beyond_the_subset();
      } else if (skip("\"")) {
        for (word += take_until("\"$`\\"); !skip("\""); word += take_until("\"$`\\"))
          word += read_expansion();
      } else {
        const std::string bare =
            rest_[0] == '$' ? read_expansion() : std::string(take_until(" \t\n'\"$"));
        if (!needs_no_quotes(bare)) beyond_the_subset();
        word += bare;
      }
    }
    return word;
  }

  std::string read_expansion() {
    if (skip("$(dirname \"$0\")")) return call_.program.parent_path();
    const bool has_braces = skip("${");
    if (!has_braces && !skip("$")) beyond_the_subset();
    std::optional<std::string> value = value_of(read_name());
    if (has_braces && skip(":-")) {
      const std::string_view otherwise = take_until("}");
      if (!needs_no_quotes(otherwise)) beyond_the_subset();
      if (value.value_or("").empty()) value = otherwise;
    }
    if ((has_braces && !skip("}")) || (!value && unset_is_error_)) beyond_the_subset();
    return value.value_or("");
  }

  bool is_env(const std::string& word) const {
    const auto program = find_program(word, variable_of("PATH", call_.environment));
    return program && program->filename() == "env" && is_same_file(*program, "/usr/bin/env");
  }

  void pass_on(Arguments command) {
    assign(/*exports=*/true);
    if (!command.empty() && is_env(command[0])) {
      const auto rest =
          std::find_if_not(command.begin() + 1, command.end(), starts_with_assignment);
      for (const std::string& word : std::span(command.begin() + 1, rest))
        call_.environment[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
      command.erase(command.begin(), rest);
      // `env` takes such a word for an option or an assignment.
      if (!command.empty() && (command[0].starts_with('-') || contains(command[0], "=")))
        beyond_the_subset();
    }
    if (command.empty()) beyond_the_subset();
    const auto program = find_program(command[0], variable_of("PATH", call_.environment));
    const bool is_relative = contains(command[0], "/") && !command[0].starts_with('/');
    if (!program || is_relative) beyond_the_subset();
    call_.scripts.push_back(std::exchange(call_.program, *program));
    call_.arguments.assign(command.begin() + 1, command.end());
  }

  std::string_view rest_;
  Unwrapped& call_;
  Environment locals_;
  Environment on_this_line_;  // assignments that have yet to take effect
  bool unset_is_error_ = false;
};

void pass_launcher(Unwrapped& call) {
  const std::string name = call.program.filename();
  std::optional<fs::path> next;
  if (!name.starts_with(launcher_name)) {
    next = program_behind_link(name, call.environment);
  } else if (!call.arguments.empty()) {
    next = find_program(call.arguments[0], variable_of("PATH", call.environment));
    call.arguments.erase(call.arguments.begin());
  }
  if (!next) beyond_the_subset();
  call.program = *next;
  call.passes_launcher = true;
}

}  // namespace

std::optional<Unwrapped> unwrap(Unwrapped call) try {
  constexpr int longest_chain = 8;
  for (int length = 0; length <= longest_chain; ++length) {
    if (is_script(call.program)) {
      const auto text = try_read_file(call.program);
      if (!text || !text->starts_with("#!")) break;
      ScriptReader(*text, call).read();
    } else if (is_launcher(call.program)) {
      pass_launcher(call);
    } else {
      return call;
    }
  }
  return std::nullopt;
} catch (const NotUnderstood&) {
  return std::nullopt;
}

bool is_script(const fs::path& program) {
  const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  std::string magic(4, '\0');
  return read(file.get(), magic.data(), magic.size()) < 0 || magic != "\177ELF";
}

// Each holds its version banner. A wrapper that only looks for that banner has no version in it.
bool is_nvidias_own(const fs::path& program) {
  if (is_script(program)) return false;
  constexpr std::string_view banner = "Cuda compilation tools, release ";
  const MappedFile file(program);
  const std::string_view bytes = file.bytes();
  for (size_t at = 0; (at = bytes.find(banner, at)) != std::string_view::npos; ++at)
    if (number_at_start(bytes.substr(at + banner.size()))) return true;
  return false;
}

// nvcc needs its profile beside it, and no other tool of NVIDIA's knows that file's name.
bool is_nvcc(const fs::path& program) {
  if (!path_exists(program.parent_path() / "nvcc.profile") || is_script(program)) return false;
  return program.filename() == "nvcc" ||
         (search(MappedFile(program).bytes(), "nvcc.profile") && is_nvidias_own(program));
}

}  // namespace cubinet::toolkit
