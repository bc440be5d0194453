// Copies of the kit for tests to run, and the reading of their records.
#pragma once

#include <nlohmann/json.hpp>

#include "harness/workspace.h"
#include "util/json.h"

namespace cubinet::test {

class KitFolder : public Workspace {
 protected:
  // Replaces whatever `kit/NAME` was.
  void link(const std::string& name, const fs::path& target) const {
    fs::create_directories(path("kit"));
    fs::remove(path("kit") / name);
    fs::create_symlink(target, path("kit") / name);
  }

  // The real kit, but with each program that has NVIDIA's runtime linked to the simulator instead.
  void use_simulated_kit() const {
    for (const fs::path& file : list_folder(built_path("gpu-kit"))) link(file.filename(), file);
    for (const std::string name :
         {"checks", "gemm", "kernels", "prebuilt", "questions", "several_gpus", "streams"})
      link(name, built_path("bin/simulated_" + name));
  }

  Outcome run_kit(Arguments arguments, Environment environment = {}) const {
    arguments.insert(arguments.begin(), "kit/run.sh");
    environment.insert({{"KIT_KERNELS_ON_HOST", "1"},
                        {"KIT_FIRST_CASE_ONLY", "1"},
                        {"CUBLAS_LIBRARY", "/none/cublas"},
                        {"CUDNN_LIBRARY", "/none/cudnn"}});
    return run(std::move(arguments), std::move(environment));
  }

  Json record() const { return parse_json(read("cubinet-record.json")); }

  // Each as `NAME: STATUS`, in the order in which they ran.
  std::vector<std::string> statuses() const {
    const Json steps = record().at("steps");
    std::vector<std::string> all;
    for (const Json& each : steps)
      all.push_back(each.value("name", "") + ": " + each.value("status", ""));
    return all;
  }

  Json step(const std::string& name) const {
    const Json steps = record().at("steps");
    for (const Json& each : steps)
      if (each.at("name") == name) return each;
    throw std::runtime_error("the record has no step " + name);
  }

  // Asks again every question that the record has an answer to, on the simulator that replays it.
  void expect_replays(const fs::path& file) const {
    const Json recorded = parse_json(read_file(file));
    // The newest ptxas, in case the recorded driver is newer than this build's toolkit.
    run_kit({"questions", "--record", "replayed.json"},
            {{"CUBINET_SIM_RECORD", file}, {"CUBINET_SIM_PTXAS", newest_oracle("ptxas")}});
    Json replayed = parse_json(read("replayed.json"));
    EXPECT_EQ(replayed["simulated"], true);
    EXPECT_EQ(replayed["driver"]["cuda"], recorded.at("driver").at("cuda"));
    EXPECT_EQ(replayed["driver"]["init_result"], recorded.at("driver").at("init_result"));
    EXPECT_EQ(replayed["devices"], recorded.at("devices"));
    for (const auto& [id, entry] : recorded.at("answers").items()) {
      const bool is_the_drivers = !entry.at("answer").is_null() && id != "nvidia-smi";
      if (!is_the_drivers) continue;
      EXPECT_EQ(replayed["answers"][id]["answer"], entry.at("answer"))
          << id << ": " << entry.at("question");
    }
  }
};

}  // namespace cubinet::test
