// Renders the results of `check` and `diff` for a terminal and as JSON, and those of `check` as
// SARIF and Markdown too.
#pragma once

#include <string>

#include "audit/judge/diff.h"
#include "util/json.h"

namespace cubinet::audit {

// Reports for people stop at what fits a screen or two, and JSON at a hundred kernels
// for each finding, unless they are asked to be complete.
enum class Length { brief, complete };

std::string check_text(const CheckResult& result, Length length, bool colour);
std::string check_markdown(const CheckResult& result, Length length);
Json check_json(const CheckResult& result, Length length);
Json check_sarif(const CheckResult& result, std::string_view tool_version);

std::string diff_text(const DiffResult& result, bool colour);
Json diff_json(const DiffResult& result);

// Adds `least_cuda` and `least_driver`, which are null if not known.
void add_least_driver(Json& json, Version cuda);

}  // namespace cubinet::audit
