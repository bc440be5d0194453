#include "build/ptx_lines.h"

#include <array>
#include <map>
#include <optional>

#include "support/text.h"

namespace cubinet {
namespace {

using Position = std::array<int, 3>;  // file, line and column

Position read_position(std::string_view text) {
  Position position{};
  const auto words = split(text, " \t,");
  for (size_t i = 0; i < position.size() && i < words.size(); ++i)
    position[i] = number_at_start(words[i]).value_or(0);
  return position;
}

// `.file 1 "a.cu"`, with C's escapes.
std::string read_file_name(std::string_view line) {
  std::string name;
  for (size_t at = line.find('"') + 1; at < line.size() && line[at] != '"'; ++at) {
    const bool is_escape = line[at] == '\\' && at + 1 < line.size();
    const std::string_view octal = is_escape ? line.substr(at + 1, 3) : "";
    if (octal.size() == 3 && octal.find_first_not_of("01234567") == std::string_view::npos) {
      name += static_cast<char>(std::stoi(std::string(octal), nullptr, 8));
      at += 3;
    } else {
      name += line[is_escape ? ++at : at];
    }
  }
  return name;
}

bool is_directive(std::string_view line, std::string_view name) {
  return line.starts_with(name) && line.find_first_of(" \t") == name.size();
}

}  // namespace

std::vector<SourceLine> source_of(std::string_view ptx, size_t line_number) {
  std::map<int, std::string> files;
  std::map<Position, std::vector<Position>> stacks;  // the latest at each position
  std::optional<Position> current;
  size_t number = 0;
  for (const std::string_view raw : lines(ptx)) {
    const std::string_view line = trim(raw);
    const bool before = ++number <= line_number;
    if (is_directive(line, ".file")) {
      files[read_position(line.substr(5))[0]] = read_file_name(line);
    } else if (before && (contains(line, ".entry ") || contains(line, ".func "))) {
      // A directive in a function's heading belongs to that function's first line.
      current.reset();
    } else if (is_directive(line, ".loc") && (before || !current)) {
      const Position position = read_position(line.substr(4));
      std::vector<Position> stack;
      if (const auto call = text_after(line, "inlined_at"); !call.empty())
        stack = stacks[read_position(call)];
      stack.insert(stack.begin(), position);
      stacks[position] = std::move(stack);
      current = position;
    }
  }
  std::vector<SourceLine> found;
  if (current)
    for (const auto& [file, line, column] : stacks[*current])
      if (line != 0 && files.contains(file)) found.push_back({files[file], line});
  return found;
}

}  // namespace cubinet
