// Finds the source lines behind a line of PTX that was compiled with `-lineinfo`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubinet {

struct SourceLine {
  std::string file;
  int line = 0;

  bool operator==(const SourceLine&) const = default;
};

// The line itself, then each call that it was inlined into. Empty if the PTX does not say.
std::vector<SourceLine> source_of(std::string_view ptx, size_t line_number);

}  // namespace cubinet
