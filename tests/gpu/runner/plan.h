// What the kit runs, and in which order.
#pragma once

#include "runner/limited_run.h"

namespace cubinet::kit {

struct Step {
  enum Kind {
    single,
    group,       // its program lists the steps that take its place; see selection.h
    needs_card,  // its programs have NVIDIA's runtime, which cannot start on the simulated driver
  };

  std::string name;  // `sweep`, or within that group `sweep/gemm/built-in`
  Kind kind = single;
  Seconds limit{};
  Arguments command;  // relative to the kit's folder
  Environment environment;

  // The name's first part.
  std::string group_name() const { return name.substr(0, name.find('/')); }
};

// Describes the driver and its GPUs. If it fails, there is nothing to run the others on.
Step machine_step();

// The rest, with the most valuable first. `size` is that of the timed problems.
std::vector<Step> plan(const fs::path& kit, int size);

Step member_of(const Step& group, std::string_view name);

}  // namespace cubinet::kit
