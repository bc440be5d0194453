// What came of a step, as read from how it ended and from the lines that it printed:
//
//   pass  NAME: DETAIL     a check; also `FAIL` and `skip`
//   step  NAME             a member of a group
//   data  JSON             findings for the record
//
// Any other line is prose.
#pragma once

#include "runner/limited_run.h"

namespace cubinet::kit {

enum class Status { passed, skipped, failed, crashed, timed_out, missing, not_run };
std::string to_string(Status status);

struct Check {
  Status status;  // passed, skipped or failed
  std::string text;
};

struct Result {
  std::string name;
  Status status = Status::not_run;
  std::string why;  // unless it passed
  Seconds duration{};
  std::vector<Check> checks;
  std::vector<std::string> prose;
  std::vector<std::string> members;
  std::vector<std::string> findings;

  bool is_good() const { return status == Status::passed || status == Status::skipped; }
  bool has_failed_check() const;
};

Result result_of(std::string name, const LimitedRun& run);

}  // namespace cubinet::kit
