#include "util/diagnostic.h"

#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::inline util {

std::string to_string(Code code) { return fmt::format("CB{:04}", static_cast<int>(code)); }

std::string_view to_string(Severity severity) {
  constexpr std::string_view names[] = {"error", "warning", "note"};
  return names[static_cast<size_t>(severity)];
}

std::string render(const Diagnostic& diagnostic, bool colour) {
  constexpr Style styles[] = {Style::bad, Style::doubtful, Style::strong};
  const std::string label = fmt::format("{}[{}]", diagnostic.severity, diagnostic.code);
  std::string text = fmt::format(
      "{}: {}\n", paint(label, styles[static_cast<size_t>(diagnostic.severity)], colour),
      paint(printable(diagnostic.problem), Style::strong, colour));
  if (!diagnostic.location.empty()) text += "  --> " + printable(diagnostic.location) + '\n';
  for (const std::string_view line : lines(diagnostic.output))
    text += line.empty() ? "   |\n" : "   | " + printable(line) + '\n';
  for (const std::string& note : diagnostic.notes) text += "  note: " + printable(note) + '\n';
  for (const std::string& help : diagnostic.helps) text += "  help: " + printable(help) + '\n';
  return text;
}

void report(const Diagnostic& diagnostic) {
  print_error(render(diagnostic, wants_colour(Stream::error)));
}

void report_all(const std::vector<Diagnostic>& diagnostics, bool quiet) {
  for (const Diagnostic& diagnostic : diagnostics)
    if (!quiet || diagnostic.severity != Severity::note) report(diagnostic);
}

Error::Error(Diagnostic diagnostic, Exit status)
    : Error(std::vector{std::move(diagnostic)}, status) {}

Error::Error(std::vector<Diagnostic> diagnostics, Exit status)
    : diagnostics_(std::move(diagnostics)), status_(status) {
  for (const Diagnostic& diagnostic : diagnostics_) text_ += render(diagnostic);
}

void throw_error(Code code, std::string problem, std::string help) {
  throw Error({.code = code, .problem = std::move(problem), .helps = {std::move(help)}});
}

void misuse(std::string problem, std::string help) {
  throw_error(code::usage, std::move(problem), std::move(help));
}

}  // namespace cubinet::inline util
