#include "cli/ship/runner.h"

#include <fnmatch.h>

#include <stdexcept>

#include "util/text.h"

namespace cubinet::test {
namespace {

std::string text(const YAML::Node& node) { return node.as<std::string>(); }

void require(bool is_known, const std::string& what) {
  if (!is_known) throw std::runtime_error("the runner cannot run " + what);
}

void require_keys(const YAML::Node& node, const std::set<std::string>& known) {
  for (const auto& pair : node) require(known.contains(text(pair.first)), text(pair.first));
}

void copy_tree(const fs::path& from, const fs::path& to) {
  fs::create_directories(to);
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::overwrite_existing);
}

std::string evaluate(const YAML::Node& node, const Environment& context) {
  std::string value = text(node);
  for (const auto& [name, meaning] : context)
    value = replace_all(value, "${{ " + name + " }}", meaning);
  require(!contains(value, "${{"), value);
  return value;
}

void add_github_variables(const YAML::Node& owner, const Environment& context,
                          Environment& variables) {
  for (const auto& pair : owner["env"])
    variables[text(pair.first)] = evaluate(pair.second, context);
}

void download(const YAML::Node& with, const fs::path& artifacts, const fs::path& folder) {
  require_keys(with, {"name", "pattern", "merge-multiple", "path"});
  const bool is_flat = with["name"].IsDefined() || with["merge-multiple"].as<bool>(false);
  const std::string pattern = text(with["name"] ? with["name"] : with["pattern"]);
  for (const fs::path& artifact : list_folder(artifacts))
    if (fnmatch(pattern.c_str(), artifact.filename().c_str(), 0) == 0)
      copy_tree(artifact, folder / text(with["path"]) / (is_flat ? "" : artifact.filename()));
}

Environment with_gitlab_variables(const YAML::Node& pipeline, Environment variables) {
  for (const auto& pair : pipeline["variables"]) {
    std::string value = text(pair.second);
    for (const auto& [name, meaning] : variables) value = replace_all(value, '$' + name, meaning);
    require(!contains(value, "$"), value);
    variables[text(pair.first)] = value;
  }
  return variables;
}

bool gitlab_rules_allow(const YAML::Node& job, const std::string& tag) {
  for (const YAML::Node& rule : job["rules"])
    require(YAML::Dump(rule) == "if: $CI_COMMIT_TAG", YAML::Dump(rule));
  return !job["rules"] || !tag.empty();
}

}  // namespace

fs::path PipelineRunner::new_folder() {
  fs::path folder = path("job " + std::to_string(++folders_));
  fs::create_directories(folder);
  return folder;
}

void PipelineRunner::run_script(const std::string& script, const fs::path& folder,
                                const Environment& variables) {
  if (!result_.passed) return;
  const fs::path file = write("step.sh", script);
  if (checked_scripts_.insert(script).second) {
    EXPECT_THAT(run({"shellcheck", "--shell=bash", file}), ExitsWith(0));
  }
  Invocation step =
      invocation({"bash", "--noprofile", "--norc", "-eo", "pipefail", file}, variables);
  step.directory = folder;
  const Outcome outcome = cubinet::run(step);
  result_.passed = outcome.ok();
  result_.log += "$ " + script + '\n' + outcome.out + outcome.err;
}

void PipelineRunner::run_github_job(const YAML::Node& workflow, const YAML::Node& job,
                                    const Environment& context, Environment variables,
                                    const fs::path& artifacts) {
  const fs::path folder = new_folder();
  variables["GITHUB_STEP_SUMMARY"] = write("summary", "");
  add_github_variables(workflow, context, variables);
  add_github_variables(job, context, variables);
  for (const YAML::Node& step : job["steps"]) {
    if (!result_.passed) return;
    require_keys(step, {"name", "run", "env", "uses", "with"});
    const auto action = step["uses"].as<std::string>("");
    if (action.empty()) {
      Environment own = variables;
      add_github_variables(step, context, own);
      run_script(evaluate(step["run"], {}), folder, own);
    } else if (action.starts_with("actions/checkout@")) {
      copy_tree(path("repository"), folder);
    } else if (action.starts_with("actions/upload-artifact@")) {
      const fs::path artifact = artifacts / evaluate(step["with"]["name"], context);
      require(!fs::exists(artifact), "two uploads under one name");
      copy_tree(folder / text(step["with"]["path"]), artifact);
    } else {
      require(action.starts_with("actions/download-artifact@"), action);
      download(step["with"], artifacts, folder);
    }
  }
}

PipelineRunner::Result PipelineRunner::run_github(const std::string& tag,
                                                  const Environment& platform) {
  const YAML::Node workflow = YAML::Load(read("repository/.github/workflows/kernels.yml"));
  require_keys(workflow, {"name", "on", "permissions", "defaults", "env", "jobs"});
  require(text(workflow["defaults"]["run"]["shell"]) == "bash", "another shell");
  Environment variables = platform;
  variables["GITHUB_REF_TYPE"] = tag.empty() ? "branch" : "tag";
  variables["GITHUB_REF_NAME"] = tag.empty() ? "main" : tag;
  Environment context{{"github.repository", "team/ops"}, {"github.token", "test-token"}};

  result_ = {};
  const fs::path artifacts = new_folder();
  std::string previous;
  for (const auto& pair : workflow["jobs"]) {
    const YAML::Node job = pair.second;
    require_keys(
        job, {"runs-on", "container", "permissions", "needs", "if", "strategy", "env", "steps"});
    require(job["needs"].as<std::string>("") == previous, "jobs that are not a chain");
    previous = text(pair.first);
    require(!job["if"] || text(job["if"]) == "github.ref_type == 'tag'", "this condition");
    if (job["if"] && tag.empty()) continue;

    const Arguments shards =
        job["strategy"] ? job["strategy"]["matrix"]["shard"].as<Arguments>() : Arguments{""};
    context["strategy.job-total"] = std::to_string(shards.size());
    for (const std::string& shard : shards) {
      context["matrix.shard"] = shard;
      run_github_job(workflow, job, context, variables, artifacts);
    }
  }
  return result_;
}

PipelineRunner::Result PipelineRunner::run_gitlab(const std::string& tag,
                                                  const Environment& platform) {
  const YAML::Node pipeline = YAML::Load(read("repository/.gitlab-ci.yml"));
  Environment variables = with_gitlab_variables(pipeline, platform);
  variables["CI_COMMIT_TAG"] = tag;
  // Each stage has one job, of the same name.
  const auto stages = pipeline["stages"].as<Arguments>();
  std::set<std::string> keys(stages.begin(), stages.end());
  keys.insert({"stages", "default", "variables"});
  require_keys(pipeline, keys);
  require_keys(pipeline["default"], {"image"});

  result_ = {};
  const fs::path artifacts = new_folder();
  for (const std::string& stage : stages) {
    const YAML::Node job = pipeline[stage];
    require_keys(job, {"stage", "parallel", "rules", "script", "artifacts"});
    require(text(job["stage"]) == stage, "a job in another stage");
    if (!gitlab_rules_allow(job, tag)) continue;

    const fs::path start = new_folder();
    copy_tree(path("repository"), start);
    copy_tree(artifacts, start);
    const int total = job["parallel"].as<int>(1);
    for (int index = 1; index <= total; ++index) {
      const fs::path folder = new_folder();
      copy_tree(start, folder);
      variables["CI_NODE_INDEX"] = std::to_string(index);
      variables["CI_NODE_TOTAL"] = std::to_string(total);
      run_script(join(job["script"].as<Arguments>(), "\n"), folder, variables);
      if (!result_.passed || !job["artifacts"]) continue;
      for (const std::string& name : job["artifacts"]["paths"].as<Arguments>())
        copy_tree(folder / name, artifacts / name);
    }
  }
  return result_;
}

}  // namespace cubinet::test
