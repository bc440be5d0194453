// The one record behind every error, warning and finding, in text and in JSON.
//
// Fields hold raw text, users' names included. Renderers make it safe.
#pragma once

#include <exception>
#include <string>
#include <vector>

namespace cubinet {

// Printed as CB0101. A released code keeps its number and its meaning.
//
// There is no central list, since every file would be rebuilt whenever it grew. Define a new code
// in the file that reports it, or in its folder's codes.h if several do, and give it a row in
// docs/diagnostics.md. A test checks that each number has one definition and one row.
enum class Code : int;

namespace code {
inline constexpr Code usage{1};
inline constexpr Code cannot_read{2};
inline constexpr Code cannot_write{3};
inline constexpr Code cannot_run{4};
inline constexpr Code interrupted{5};
inline constexpr Code internal{6};
}  // namespace code

inline namespace util {

enum class Severity { error, warning, note };

struct Diagnostic {
  Code code = code::internal;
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
// When quiet, leaves out the notes.
void report_all(const std::vector<Diagnostic>& diagnostics, bool quiet = false);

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

inline Diagnostic as_warning(Diagnostic diagnostic) {
  diagnostic.severity = Severity::warning;
  return diagnostic;
}
inline Diagnostic as_note(Diagnostic diagnostic) {
  diagnostic.severity = Severity::note;
  return diagnostic;
}
// For input that could be read, and is at fault.
inline Error as_finding(Diagnostic diagnostic) {
  return Error(std::move(diagnostic), Exit::finding);
}

[[noreturn]] void throw_error(Code code, std::string problem, std::string help);
// Refuses a command line.
[[noreturn]] void misuse(std::string problem, std::string help);

}  // namespace util
}  // namespace cubinet
