// The lines with which a preprocessor says where its output comes from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cubinet::inline util {

// `# 12 "file.h" 1 3`
struct LineMarker {
  uint64_t line = 0;
  std::string_view quoted_file;  // with its quotes and escapes
  bool enters_file = false;
  bool is_system = false;

  std::string file() const;
};

std::optional<LineMarker> read_line_marker(std::string_view line);

}  // namespace cubinet::inline util
