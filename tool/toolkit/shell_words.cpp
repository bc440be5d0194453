#include "toolkit/shell_words.h"

#include "toolkit/not_understood.h"
#include "util/text.h"

namespace cubinet::toolkit {
namespace {

[[noreturn]] void refuse() { throw NotUnderstood("shell syntax in an argument"); }

bool is_among(char c, std::string_view set) { return contains(set, {&c, 1}); }

char take(std::string_view& line) {
  if (line.empty()) refuse();
  const char c = line.front();
  line.remove_prefix(1);
  return c;
}

std::string take_double_quoted(std::string_view& line, bool literal) {
  std::string text;
  for (char c = take(line); c != '"'; c = take(line)) {
    if (!literal && is_among(c, "$`")) refuse();
    if (c == '\\' && !line.empty() && is_among(line[0], "\"\\$`"))
      text += take(line);
    else
      text += c;
  }
  return text;
}

}  // namespace

Arguments split_shell_words(std::string_view line, bool literal) {
  Arguments words;
  for (bool in_word = false; !line.empty();) {
    const char c = take(line);
    if (is_among(c, " \t")) {
      in_word = false;
      continue;
    }
    if (!literal && (is_among(c, "$`;|&<>()*?[{") || (!in_word && is_among(c, "#~")))) refuse();
    if (!std::exchange(in_word, true)) words.emplace_back();
    std::string& word = words.back();
    if (c == '"')
      word += take_double_quoted(line, literal);
    else if (c == '\'')
      for (char quoted = take(line); quoted != '\''; quoted = take(line)) word += quoted;
    else
      word += c == '\\' ? take(line) : c;
  }
  return words;
}

}  // namespace cubinet::toolkit
