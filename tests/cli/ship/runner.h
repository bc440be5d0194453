// Runs the example pipelines from their own YAML: each job in a new folder, with nothing from
// earlier jobs but artifacts. It throws at any key, action or expression that it does not know,
// so a change to a pipeline cannot go untested.
#pragma once

#include <yaml-cpp/yaml.h>

#include <set>

#include "harness/workspace.h"

namespace cubinet::test {

class PipelineRunner : public Workspace {
 protected:
  struct Result {
    bool passed = true;
    std::string log;
  };

  // Both check out `repository` in the workspace. An empty tag means a push to a branch.
  Result run_github(const std::string& tag, const Environment& platform);
  Result run_gitlab(const std::string& tag, const Environment& platform);

 private:
  fs::path new_folder();
  void run_script(const std::string& script, const fs::path& folder, const Environment& variables);
  void run_github_job(const YAML::Node& workflow, const YAML::Node& job, const Environment& context,
                      Environment variables, const fs::path& artifacts);

  Result result_;
  int folders_ = 0;
  std::set<std::string> checked_scripts_;
};

}  // namespace cubinet::test
