// Renders the result of a check: for a terminal, as JSON, as SARIF and as Markdown.
#pragma once

#include <string>

#include "audit/check.h"
#include "support/json.h"

namespace cubinet {

// Reports for people stop at what fits a screen or two, and JSON at a hundred kernels
// for each finding, unless they are asked to be complete.
enum class Length { brief, complete };

std::string check_text(const CheckResult& result, Length length, bool colour);
std::string check_markdown(const CheckResult& result, Length length);
Json check_json(const CheckResult& result, Length length);
Json check_sarif(const CheckResult& result, std::string_view tool_version);

// How a pool's modules fare.
struct ModuleCounts {
  size_t native = 0;
  size_t jit = 0;
  size_t unknown = 0;
  size_t missing = 0;
  size_t other_generation = 0;
  size_t stub_kernels = 0;
  size_t guarded_stub_kernels = 0;
  uint64_t jit_bytes = 0;

  void add(const FileVerdict& file);
};

ModuleCounts count_modules(const DeviceVerdict& judged);

}  // namespace cubinet
