// The one record behind every error, warning and finding, in text and in JSON.
//
// Fields hold raw text, users' names included. Renderers make it safe.
#pragma once

#include <exception>
#include <string>
#include <vector>

#include "util/codes.h"

namespace cubinet::inline util {

enum class Severity { error, warning, note };

struct Diagnostic {
  Code code = Code::internal;
  std::string problem;             // one line that stands alone in a CI log
  std::string location;            // `fleet.toml:3:7`, or empty
  std::vector<std::string> notes;  // evidence
  std::vector<std::string> helps;  // things to do
  std::string output;              // another tool's own words, many lines
  Severity severity = Severity::error;
};

std::string to_string(Code code);
std::string_view to_string(Severity severity);
std::string render(const Diagnostic& diagnostic, bool colour = false);
// Renders to standard error. Safe from any thread, and beside a progress line.
void report(const Diagnostic& diagnostic);

enum class Exit { fine = 0, finding = 1, bad_input = 2 };

// Ends a command. It holds several diagnostics when all should be fixed at once.
class Error : public std::exception {
 public:
  explicit Error(Diagnostic diagnostic, Exit status = Exit::bad_input);
  explicit Error(std::vector<Diagnostic> diagnostics, Exit status = Exit::bad_input);

  const char* what() const noexcept override { return text_.c_str(); }
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }
  Exit status() const { return status_; }

 private:
  std::vector<Diagnostic> diagnostics_;
  std::string text_;
  Exit status_;
};

// Refuses a command line.
[[noreturn]] void misuse(std::string problem, std::string help);

}  // namespace cubinet::inline util
