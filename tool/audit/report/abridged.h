// Cuts a report down to a size. Warnings and notes may go; an error only ever loses its details.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "audit/report/report.h"

namespace cubinet::audit {

struct Limits {
  size_t rows = SIZE_MAX;
  size_t findings = SIZE_MAX;  // in full
  size_t gaps = SIZE_MAX;
  size_t width = SIZE_MAX;  // of a grid
};

inline constexpr Limits brief_limits{25, 30};
inline constexpr std::string_view gaps_heading =
    "* Absent on some pools, and not counted, since it looks deliberate:";

struct Abridged {
  std::vector<Grid> grids;
  std::vector<Diagnostic> findings;
  std::vector<std::string> gaps;
  std::string conclusion;
};

Abridged abridge(const Report& report, const Limits& limits);

}  // namespace cubinet::audit
