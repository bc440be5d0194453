// Times commands against each other. They take turns and each reports its median CPU time, so the
// ratios hold on a machine that is doing other work.
#pragma once

#include <algorithm>

#include "util/process.h"
#include "util/table.h"
#include "util/text.h"

namespace cubinet {

inline constexpr size_t rounds = 3;

struct Case {
  std::string name;
  Arguments command;
  size_t compared_with;
  std::vector<double> seconds;
  uint64_t memory = 0;

  double median() const { return seconds[seconds.size() / 2]; }
};

inline void measure(std::vector<Case>& cases) {
  for (size_t round = 0; round <= rounds; ++round) {
    for (Case& each : cases) {
      const Outcome outcome = run({each.command});
      if (outcome.status > 1) throw std::runtime_error(outcome.err);
      if (round == 0) continue;  // fills the page cache
      each.seconds.push_back(outcome.cpu_seconds);
      each.memory = std::max(each.memory, outcome.peak_memory);
    }
  }
  for (Case& each : cases) std::ranges::sort(each.seconds);
}

inline void report(const std::vector<Case>& cases) {
  Table table({"command", "CPU seconds", "peak memory", "ratio", "to"});
  for (const Case& each : cases) {
    const Case& base = cases[each.compared_with];
    table.add({each.name, fmt::format("{:.3f}", each.median()), format_bytes(each.memory),
               fmt::format("{:.3f}", each.median() / base.median()), base.name});
  }
  print(table.render());
}

}  // namespace cubinet
