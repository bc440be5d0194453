// Finds the source lines behind each line of PTX that was compiled with `-lineinfo`.
//
//   .loc 1 8 2                                        file 1, line 8, column 2
//   .loc 2 3 72, function_name F, inlined_at 1 8 2    holds until the next `.loc`
//   .file 1 "k.cu"
//
// `inlined_at` names only the nearest caller. Its own callers come from the latest `.loc` for it.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cubinet::formats {

struct SourceLine {
  std::string file;
  int line = 0;
};

class PtxLines {
 public:
  explicit PtxLines(std::string_view ptx);

  // The line itself, then each call that it was inlined into. Empty if the PTX does not say.
  std::vector<SourceLine> source_of(size_t ptx_line) const;

 private:
  using Position = std::array<int, 3>;  // file, line and column
  using Chain = std::vector<Position>;

  static Position read_position(std::string_view text);

  std::map<int, std::string> files_;
  std::map<size_t, Chain> chains_;  // by the line of PTX from which each holds
};

}  // namespace cubinet::formats
