// Renders the result of a check: for a terminal, as JSON, as SARIF and as Markdown.
#pragma once

#include <string>

#include "audit/judge/check.h"
#include "util/json.h"

namespace cubinet::audit {

// Reports for people stop at what fits a screen or two, and JSON at a hundred kernels
// for each finding, unless they are asked to be complete.
enum class Length { brief, complete };

std::string check_text(const CheckResult& result, Length length, bool colour);
std::string check_markdown(const CheckResult& result, Length length);
Json check_json(const CheckResult& result, Length length);
Json check_sarif(const CheckResult& result, std::string_view tool_version);

}  // namespace cubinet::audit
