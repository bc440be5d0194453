#include "diagnose/logs/explanation.h"

#include <algorithm>
#include <map>
#include <set>

#include "diagnose/codes.h"
#include "diagnose/logs/causes.h"
#include "diagnose/logs/code_pages.h"
#include "diagnose/logs/patterns.h"
#include "util/text.h"

namespace cubinet::diagnose {
namespace {

constexpr size_t longest_evidence = 400;

std::optional<Diagnostic> look_up(std::string_view word) {
  if (lowercase(word).starts_with("cb")) return cause_of_code(word.substr(2));
  if (word.size() == 4 && word.starts_with('0')) return cause_of_code(word);
  const auto number = whole_number(word);
  if (const CudaError* error =
          number ? find_cuda_error(static_cast<int>(*number)) : find_cuda_error(word))
    return cause_of(*error, {});
  return cause_of_status(word);
}

// Not counting paths: a file under /usr/local/cuda can be missing like any other.
bool speaks_of_cuda(std::string_view line) {
  const std::string folded = lowercase(line);
  return std::ranges::any_of(split(folded, " "), [](std::string_view word) {
    return contains(word, "cuda") && !contains(word, "/");
  });
}

class LogExplainer {
 public:
  explicit LogExplainer(std::string_view text) : log_(text), facts_(read_facts(log_)) {
    for (const LogPattern& pattern : log_patterns())
      if (!pattern.last_resort) apply(pattern);
    read_error_messages();
    for (const LogPattern& pattern : log_patterns())
      if (pattern.last_resort) apply(pattern);
  }

  std::vector<Diagnostic> causes(std::string_view origin) const {
    std::vector<Diagnostic> all;
    std::set<std::string> problems;
    for (const auto& [line, cause] : causes_) {
      if (!problems.insert(cause.problem).second) continue;
      all.push_back(cause);
      if (!origin.empty()) all.back().location = fmt::format("{}:{}", origin, line + 1);
    }
    std::ranges::stable_sort(all, {}, &Diagnostic::severity);
    return all;
  }

 private:
  void add(const LogMatch& found, Diagnostic cause) {
    if (!explained_.insert(found.line).second) return;
    for (size_t index = found.line; index <= found.last_line; ++index) {
      explained_.insert(index);
      cause.output += shortened(log_.line(index)) + '\n';
    }
    take_own_advice(found.last_line + 1, cause);
    causes_.emplace(found.line, std::move(cause));
  }

  static std::string shortened(std::string_view line) {
    line = trim(line);
    if (line.size() <= longest_evidence) return std::string(line);
    return fmt::format("{} ... {}", line.substr(0, longest_evidence / 2),
                       line.substr(line.size() - longest_evidence / 2));
  }

  // cubinet and its loader knew more than the log shows, and what they quote is explained.
  void take_own_advice(size_t index, Diagnostic& cause) {
    std::vector<std::string> notes;
    std::vector<std::string> helps;
    size_t end = index;
    for (; end < log_.line_count(); ++end) {
      const std::string_view line = log_.line(end);
      if (contains(line, "  note: "))
        notes.push_back(shortened(text_after(line, "  note: ")));
      else if (contains(line, "  help: "))
        helps.push_back(shortened(text_after(line, "  help: ")));
      else if (!contains(line, "  --> ") && !contains(line, "   |"))
        break;
    }
    if (helps.empty()) return;
    cause.notes.insert(cause.notes.begin(), notes.begin(), notes.end());
    cause.helps = std::move(helps);
    for (; index < end; ++index) explained_.insert(index);
  }

  void apply(const LogPattern& pattern) {
    for (const LogMatch& found : log_.find(pattern.phrase))
      if (auto cause = cause_of(pattern, {facts_, found.parts, log_.line(found.line)}))
        add(found, std::move(*cause));
  }

  void read_error_messages() {
    // One message can be the start of another.
    std::vector<CudaError> errors = cuda_errors();
    std::ranges::stable_sort(errors, std::greater(), [](auto& e) { return e.message.size(); });
    for (const CudaError& error : errors) {
      if (error.number == 0) continue;
      const std::string message = lowercase(error.message);
      // Any program can say "out of memory".
      const bool is_unmistakable = split(message, " ").size() > 4 ||
                                   contains(message, "invalid device") ||
                                   contains(message, "launch");
      for (const LogMatch& found : log_.find(replace_all(message, "'", " ")))
        if (const std::string_view line = log_.line(found.line);
            is_unmistakable || speaks_of_cuda(line) ||
            (log_.line_count() == 1 && lowercase(trim(line)) == message))
          add(found, cause_of(error, facts_));
    }
  }

  PastedLog log_;
  LogFacts facts_;
  std::set<size_t> explained_;           // lines
  std::map<size_t, Diagnostic> causes_;  // by line
};

Diagnostic not_recognized(std::string_view text) {
  Diagnostic diagnostic = from_page(code::not_recognized);
  diagnostic.problem = text.empty() ? "the input is empty"
                                    : "nothing in this text is a failure that cubinet recognises";
  if (text.empty() || text.size() > 80 || text.find_first_of(" \n") != std::string_view::npos)
    return diagnostic;
  diagnostic.problem = fmt::format("`{}` is not a code or a CUDA error that cubinet knows", text);
  std::vector<std::string> names;
  for (const CudaError& error : cuda_errors())
    names.insert(names.end(), {std::string(error.driver_name), std::string(error.runtime_name)});
  std::erase(names, "");
  const auto near = suggestions(text, names);
  diagnostic.helps = {near.empty() ? "give a code such as CB0303, a number such as 209, a name "
                                     "such as cudaErrorInvalidPtx, or a log"
                                   : "did you mean `" + near[0] + "`?"};
  return diagnostic;
}

}  // namespace

std::vector<Diagnostic> explain_text(std::string_view text, std::string_view origin) {
  std::string_view word = trim(text);
  if (lowercase(word.substr(0, 6)) == "error ") word = trim(word.substr(6));
  if (word.size() < 80 && word.find_first_of(" \n") == std::string_view::npos)
    if (auto cause = look_up(word)) return {std::move(*cause)};
  std::vector<Diagnostic> causes = LogExplainer(text).causes(origin);
  if (causes.empty()) throw Error(not_recognized(trim(text)), Exit::finding);
  return causes;
}

}  // namespace cubinet::diagnose
