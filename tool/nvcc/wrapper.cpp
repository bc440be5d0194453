#include "nvcc/wrapper.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "nvcc/command.h"
#include "nvcc/not_understood.h"
#include "support/append.h"
#include "support/text.h"

namespace cubinet {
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

// Acts on a call as its script would, or throws NotUnderstood.
class ScriptReader {
 public:
  ScriptReader(std::string_view text, Unwrapped& call) : rest_(text), call_(call) {}

  void read() {
    read_interpreter();
    for (skip_to_command(); !rest_.empty(); skip_to_command()) {
      if (skip("set ")) {
        read_options();
      } else if (const bool exports = skip("export "); exports || starts_with_assignment(rest_)) {
        read_assignment(exports);
      } else {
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

  void read_assignment(bool exports) {
    const std::string name(variable_name_at(rest_));
    check_is_ordinary(name);
    rest_.remove_prefix(name.size());
    assigning_ = name;
    const std::string value = skip("=") ? read_word() : locals_value(name);
    assigning_.clear();
    if (skip_to_word()) beyond_the_subset();
    locals_[name] = value;
    if (exports || variable_of(name, call_.environment)) call_.environment[name] = value;
  }

  std::string locals_value(const std::string& name) const {
    if (!locals_.contains(name)) beyond_the_subset();
    return locals_.at(name);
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
    const std::string name(variable_name_at(rest_));
    check_is_ordinary(name);
    rest_.remove_prefix(name.size());
    if (has_braces && !skip("}")) beyond_the_subset();
    if (locals_.contains(name)) return locals_.at(name);
    // An unset name may be one of the shell's own, such as RANDOM, unless the script extends it.
    const auto value = variable_of(name, call_.environment);
    if (!value && (name != assigning_ || unset_is_error_)) beyond_the_subset();
    return value.value_or("");
  }

  static void check_is_ordinary(const std::string& name) {
    if (name.empty() || is_in(" _ IFS OLDPWD PWD SHLVL ", name)) beyond_the_subset();
  }

  void pass_on(const Arguments& command) {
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
  std::string assigning_;
  bool unset_is_error_ = false;
};

}  // namespace

std::optional<Unwrapped> unwrap(Unwrapped call) {
  constexpr size_t longest_chain = 8;
  while (is_script(call.program)) {
    const auto text = try_read_file(call.program);
    if (!text || !text->starts_with("#!") || call.scripts.size() == longest_chain)
      return std::nullopt;
    try {
      ScriptReader(*text, call).read();
    } catch (const NotUnderstood&) {
      return std::nullopt;
    }
  }
  return call;
}

bool is_script(const fs::path& program) {
  const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  std::string magic(4, '\0');
  return read(file.get(), magic.data(), magic.size()) < 0 || magic != "\177ELF";
}

bool is_real_nvcc(const fs::path& program) {
  const MappedFile file(program);
  return search(file.bytes(), "Cuda compiler driver") && search(file.bytes(), "nvcc.profile");
}

}  // namespace cubinet
