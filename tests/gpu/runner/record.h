// The one file that a run leaves. docs/gpu-kit.md describes its format.
#pragma once

#include <nlohmann/json.hpp>

#include "runner/result.h"
#include "util/json.h"

namespace cubinet::kit {

class Record {
 public:
  Record(fs::path path, Seconds budget);

  // Findings that cannot be read fail their step.
  void add(Result& result);

  // Replaces the file, atomically. The `waiting` steps are in it as not run, which is the truth if
  // this turns out to be the last save.
  void save(const std::vector<std::string>& waiting, Seconds elapsed) const;

  bool is_simulated() const { return findings_.at("simulated") == true; }
  // For each problem, its settings from the fastest to the slowest.
  Json ranked_sweep() const;

 private:
  fs::path path_;
  Seconds budget_;
  Json findings_;
  Json steps_ = Json::array();
};

}  // namespace cubinet::kit
