// Finds the `#include` lines of a source as it was written, and what can affect their headers.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace cubinet::compile {

struct IncludeLine {
  size_t begin = 0;  // offsets in the text, of whole lines
  size_t end = 0;
  uint64_t next_line = 0;  // the number of the line at `end`
};

struct SourceText {
  std::string_view text;  // without a byte-order mark
  std::vector<IncludeLine> includes;
  // All up to the last include, less comments and blank lines. While this stays the same,
  // so do the macros that each header starts with.
  std::string preamble;
  std::set<std::string_view> names;  // every identifier outside comments and literals
};

// Nothing for a source with trigraphs, digraphs or a line break inside a token; for one that has
// `#line` or another directive that depends on where the file lies; and for one whose macros hold
// `defined`, which can test any name.
std::optional<SourceText> read_source_text(std::string_view text);

}  // namespace cubinet::compile
