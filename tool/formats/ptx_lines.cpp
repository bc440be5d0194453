#include "formats/ptx_lines.h"

#include "util/append.h"
#include "util/line_marker.h"
#include "util/text.h"

namespace cubinet::formats {
namespace {

bool is_directive(std::string_view line, std::string_view name) {
  return line.starts_with(name) && line.find_first_of(" \t") == name.size();
}

}  // namespace

PtxLines::PtxLines(std::string_view ptx) {
  std::map<Position, Chain> latest_chain_at;
  size_t number = 0;
  size_t open_heading = 0;  // the line of a function that has had no `.loc` yet
  for (const std::string_view raw : lines(ptx)) {
    ++number;
    const std::string_view line = trim(raw);
    if (is_directive(line, ".file") && contains(line, "\"")) {
      const std::string_view quoted = line.substr(0, line.rfind('"') + 1).substr(line.find('"'));
      files_[read_position(line.substr(5))[0]] = LineMarker{.quoted_file = quoted}.file();
    } else if (is_directive(line, ".loc")) {
      const Position own = read_position(line.substr(4));
      Chain chain{own};
      if (const auto call = text_after(line, "inlined_at"); !call.empty()) {
        const Position caller = read_position(call);
        append(chain, latest_chain_at.contains(caller) ? latest_chain_at[caller] : Chain{caller});
      }
      latest_chain_at[own] = chain;
      // A function's first position holds for its heading too.
      chains_[open_heading != 0 ? open_heading : number] = chain;
      open_heading = 0;
    } else if (contains(line, ".entry ") || contains(line, ".func ")) {
      open_heading = number;
      chains_[number] = {};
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
