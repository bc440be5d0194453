// The compiled samples, and short ways to ask `check` about them.
#pragma once

#include "core/json_reader.h"
#include "harness/workspace.h"

namespace cubinet::test {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// samples.cmake lists them. Each row of verdicts.tsv is NAME.so.
std::string sample(const std::string& name);

class Audit : public Workspace {
 protected:
  void copy(const std::string& sample_name, const fs::path& to) const;

  Outcome check(Arguments arguments) const;
  JsonValue check_json(Arguments arguments) const;
  // The first pool's verdict, or the command's words if it gives none.
  std::string verdict(const std::string& input, const std::string& gpu) const;
  // The files in which `inspect` finds code.
  Arguments paths_in(const std::string& input) const;
  static Arguments codes_in(const JsonValue& report);
};

}  // namespace cubinet::test
