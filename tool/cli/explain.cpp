#include <unistd.h>

#include <algorithm>

#include "cli/commands.h"
#include "diagnose/logs/explanation.h"
#include "formats/elf.h"
#include "util/append.h"
#include "util/files.h"
#include "util/json.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::cli {
namespace {

constexpr size_t most_causes_shown = 10;

// A mistyped file name must not pass for a log with nothing in it.
bool names_a_file(const std::string& word) {
  std::error_code ignored;
  const bool is_one_word = word.find_first_of(" \n") == std::string::npos;
  return fs::exists(word, ignored) ||
         (is_one_word && (contains(word, "/") || word.ends_with(".log") || word.ends_with(".txt")));
}

std::string read_log(const std::string& path) {
  std::string text = read_file(path);
  // A CUDA program holds every one of the runtime's messages.
  if (formats::is_elf(text))
    throw Error({.code = code::usage,
                 .problem = "`" + path + "` is a binary, not a log",
                 .helps = {"`cubinet doctor FILE` says whether it runs here"}});
  return text;
}

class ExplainCommand : public Command {
 public:
  ExplainCommand() : Command("explain", "Give cause and fix for a code, a CUDA error or a log") {}

  void declare(Options& options) override {
    options.list("WHAT", "", words_,
                 "A code, a CUDA error's number or name, a message, or log files (default: `-`, "
                 "standard input)");
    options.json();
    passed_through = &more_words_;
    options.example(
        "cubinet explain CB0303\n"
        "cubinet explain 'no kernel image is available'\n"
        "make 2>&1 | cubinet explain");
  }

  Exit run() override {
    append(words_, more_words_);
    const std::vector<Diagnostic> causes = find_causes();
    if (wants_json) {
      print_json(causes);
      return Exit::fine;
    }
    std::vector<std::string> blocks;
    for (size_t i = 0; i < std::min(causes.size(), most_causes_shown); ++i)
      blocks.push_back(render(causes[i], wants_colour(Stream::output)));
    if (causes.size() > most_causes_shown)
      blocks.push_back(count_of(causes.size() - most_causes_shown, "more cause") +
                       "; `--json` lists all\n");
    print(join(blocks, "\n"));
    return Exit::fine;
  }

 private:
  std::vector<Diagnostic> find_causes() const {
    if (words_.empty() || words_ == std::vector<std::string>{"-"}) {
      if (isatty(STDIN_FILENO) != 0) print_error("Paste the log, then press Ctrl-D.\n");
      return diagnose::explain_text(read_standard_input(), "<stdin>");
    }
    if (!std::ranges::all_of(words_, names_a_file))
      return diagnose::explain_text(join(words_, " "));

    std::vector<Diagnostic> causes;
    for (const std::string& path : words_) {
      const std::string text = read_log(path);
      try {
        std::ranges::move(diagnose::explain_text(text, path), std::back_inserter(causes));
      } catch (const Error&) {
        if (causes.empty() && &path == &words_.back()) throw;
      }
    }
    return causes;
  }

  std::vector<std::string> words_;
  std::vector<std::string> more_words_;
};

}  // namespace

std::unique_ptr<Command> make_explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace cubinet::cli
