#include "compile/slice/moved_lines.h"

#include <algorithm>

#include "util/cpp_tokens.h"
#include "util/line_marker.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

struct Move {
  uint32_t to = 0;
  // The numbers that move with the line, and how many of each are yet to be found.
  std::map<uint32_t, int> numbers;
};
using Moves = std::map<uint32_t, Move>;  // by the old line

class LineMover {
 public:
  bool plan(const HostView& before, const HostView& now) {
    if (before.lines.size() != now.lines.size() || before.numbers.size() != now.numbers.size())
      return false;
    for (size_t i = 0; i < now.lines.size(); ++i)
      if (before.lines[i] != now.lines[i]) files_[now.quoted_files[i]];
    for (size_t i = 0; i < now.lines.size() && !files_.empty(); ++i)
      if (const auto file = files_.find(now.quoted_files[i]); file != files_.end())
        if (file->second.emplace(before.lines[i], Move{now.lines[i]}).first->second.to !=
            now.lines[i])
          return false;
    for (size_t i = 0; i < now.numbers.size(); ++i) {
      const auto [line, value] = now.numbers[i];
      const uint32_t old_value = before.numbers[i].value;
      if (value == old_value) continue;
      if (value - old_value != now.lines[line] - before.lines[line]) return false;
      ++files_[now.quoted_files[line]][before.lines[line]].numbers[old_value];
    }
    // Without the toolkit's headers, the source's first line could not be told from the preamble.
    if (!files_.empty() && files_.contains(now.quoted_files[0])) return false;
    const auto is_out_of_order = [](auto& a, auto& b) { return a.second.to >= b.second.to; };
    return std::ranges::all_of(files_, [&](const auto& file) {
      return std::ranges::adjacent_find(file.second, is_out_of_order) == file.second.end();
    });
  }

  std::optional<std::string> apply(std::string_view host_code) {
    if (files_.empty()) return std::string(host_code);
    text_.reserve(host_code.size());
    for (const std::string_view line : lines(host_code))
      if (!add(line)) return std::nullopt;
    // cudafe++ may have folded one into a constant, or the line has an equal one that stays.
    for (const auto& [file, moves] : files_)
      for (const auto& [line, move] : moves)
        if (std::ranges::any_of(move.numbers, [](auto& number) { return number.second != 0; }))
          return std::nullopt;
    return std::move(text_);
  }

 private:
  // cudafe++ writes a marker before each line: `# 12 "k.cu"`, or `# 12` within the same file.
  bool add(std::string_view line) {
    is_skipped_ = line == "#if 0" || (is_skipped_ && line != "#endif");
    const int number = line.starts_with("# ") ? number_at_start(line.substr(2)).value_or(0) : 0;
    if (number == 0) {
      add_code(line);
      return true;
    }
    const std::string_view rest = line.substr(std::min(line.find(' ', 2), line.size()));
    if (!rest.empty()) {
      const auto file = files_.find(read_line_marker(line).value_or(LineMarker()).quoted_file);
      moves_ = file == files_.end() ? nullptr : &file->second;
    }
    // What cudafe++ adds before all else is on the source's first line.
    is_preamble_ = is_preamble_ && number == 1;
    move_ = nullptr;
    if (!moves_ || is_skipped_ || is_preamble_) {
      text_.append(line) += '\n';
      return true;
    }
    const auto found = moves_->find(number);
    if (found == moves_->end()) return false;
    move_ = &*found;
    text_ += fmt::format("# {}{}\n", found->second.to, rest);
    return true;
  }

  void add_code(std::string_view line) {
    size_t copied = 0;
    if (move_ && !move_->second.numbers.empty() && !is_skipped_) {
      auto& [from, move] = *move_;
      CppLexer lexer(line);
      for (CppToken token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
        const auto number = move.numbers.find(whole_number(token.text).value_or(0));
        if (number == move.numbers.end()) continue;
        --number->second;
        text_.append(line, copied, lexer.offset() - token.text.size() - copied);
        text_ += std::to_string(number->first + move.to - from);
        copied = lexer.offset();
      }
    }
    text_.append(line, copied) += '\n';
  }

  std::map<std::string_view, Moves> files_;  // only those in which a line has moved
  std::string text_;
  Moves* moves_ = nullptr;             // of the current file
  Moves::value_type* move_ = nullptr;  // of the current line
  bool is_skipped_ = false;
  bool is_preamble_ = true;
};

}  // namespace

std::optional<std::string> move_lines(std::string_view host_code, const HostView& before,
                                      const HostView& now) {
  LineMover mover;
  return mover.plan(before, now) ? mover.apply(host_code) : std::nullopt;
}

}  // namespace cubinet::compile
