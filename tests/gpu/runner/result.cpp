#include "runner/result.h"

#include <algorithm>
#include <cstring>

#include "util/text.h"

namespace cubinet::kit {
namespace {

void read_line(std::string_view line, Result& result) {
  const std::string_view tag = line.substr(0, 6);
  const std::string rest(line.substr(tag.size()));
  if (tag == "pass  ")
    result.checks.push_back({Status::passed, rest});
  else if (tag == "skip  ")
    result.checks.push_back({Status::skipped, rest});
  else if (tag == "FAIL  ")
    result.checks.push_back({Status::failed, rest});
  else if (tag == "step  ")
    result.members.push_back(rest);
  else if (tag == "data  ")
    result.findings.push_back(rest);
  else if (!line.empty())
    result.prose.emplace_back(line);
}

std::pair<Status, std::string> judge(const LimitedRun& run, const Result& result) {
  if (!run.ending)
    return {Status::timed_out, fmt::format("it was killed after {:.1f} s", run.duration.count())};
  if (run.ending->signal != 0) return {Status::crashed, strsignal(run.ending->signal)};
  if (result.has_failed_check()) return {Status::failed, "a check failed"};
  if (run.ending->status != 0)
    return {Status::failed, fmt::format("it exited with {}", run.ending->status)};
  const auto is_skipped = [](const Check& check) { return check.status == Status::skipped; };
  if (!result.checks.empty() && std::ranges::all_of(result.checks, is_skipped))
    return {Status::skipped, result.checks[0].text};
  return {Status::passed, ""};
}

}  // namespace

std::string to_string(Status status) {
  constexpr const char* names[] = {"passed",    "skipped", "failed", "crashed",
                                   "timed out", "missing", "not run"};
  return names[static_cast<int>(status)];
}

bool Result::has_failed_check() const {
  return std::ranges::count(checks, Status::failed, &Check::status) > 0;
}

Result result_of(std::string name, const LimitedRun& run) {
  Result result{.name = std::move(name), .duration = run.duration};
  for (const std::string_view line : lines(run.output)) read_line(trim(line), result);
  std::tie(result.status, result.why) = judge(run, result);
  return result;
}

}  // namespace cubinet::kit
