#include "formats/ptx_lines.h"

#include <utility>

#include "util/append.h"
#include "util/line_marker.h"
#include "util/text.h"

namespace cubinet::formats {
namespace {

bool is_directive(std::string_view line, std::string_view name) {
  return line.starts_with(name) && line.find_first_of(" \t") == name.size();
}

}  // namespace

// Reads `.file 1 "k.cu"` and `.loc 1 3 72, function_name NAME, inlined_at 1 8 2`.
PtxLines::PtxLines(std::string_view ptx) {
  std::map<Position, Chain> latest;
  size_t number = 0;
  size_t heading = 0;
  for (const std::string_view raw : lines(ptx)) {
    ++number;
    const std::string_view line = trim(raw);
    if (is_directive(line, ".file") && contains(line, "\"")) {
      const std::string_view quoted = line.substr(0, line.rfind('"') + 1).substr(line.find('"'));
      files_[read_position(line.substr(5))[0]] = LineMarker{.quoted_file = quoted}.file();
    } else if (is_directive(line, ".loc")) {
      Chain chain{read_position(line.substr(4))};
      if (const auto call = text_after(line, "inlined_at"); !call.empty()) {
        const Position caller = read_position(call);
        const Chain& callers = latest.try_emplace(caller, Chain{caller}).first->second;
        append(chain, callers);
      }
      // A directive in a function's heading belongs to that function's first line.
      chains_[heading != 0 ? std::exchange(heading, 0) : number] = latest[chain[0]] = chain;
    } else if (contains(line, ".entry ") || contains(line, ".func ")) {
      chains_[heading = number] = {};
    }
  }
}

std::vector<SourceLine> PtxLines::source_of(size_t ptx_line) const {
  std::vector<SourceLine> found;
  const auto after = chains_.upper_bound(ptx_line);
  if (after == chains_.begin()) return found;
  for (const auto& [file, line, column] : std::prev(after)->second)
    if (line != 0 && files_.contains(file)) found.push_back({files_.at(file), line});
  return found;
}

PtxLines::Position PtxLines::read_position(std::string_view text) {
  Position position{};
  const auto words = split(text, " \t,");
  for (size_t i = 0; i < position.size() && i < words.size(); ++i)
    position[i] = number_at_start(words[i]).value_or(0);
  return position;
}

}  // namespace cubinet::formats
