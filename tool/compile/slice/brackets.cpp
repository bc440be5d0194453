#include "compile/slice/brackets.h"

namespace cubinet::compile {

Brackets::Brackets(const TokenizedSource& source) : source_(source), next_(source.tokens.size()) {
  std::vector<uint32_t> open;
  for (uint32_t token = 0; token < next_.size(); ++token) {
    const Symbol symbol = source[token];
    next_[token] = symbol == word::end ? token : token + 1;
    if (symbol == '(' || symbol == '[' || symbol == '{') {
      open.push_back(token);
    } else if (symbol == ')' || symbol == ']' || symbol == '}') {
      if (open.empty() || source[open.back()] != (symbol == ')' ? '(' : symbol - 2))
        throw CannotSlice("unbalanced brackets");
      next_[open.back()] = token + 1;
      open.pop_back();
    }
  }
  if (!open.empty()) throw CannotSlice("unbalanced brackets");
}

uint32_t Brackets::skip_annotations(uint32_t token) const {
  while (true) {
    const Symbol symbol = source_[token];
    if (is_annotation(symbol))
      token = source_[token + 1] == '(' ? after(token + 1) : token + 1;
    else if (symbol == word::directive || (symbol == '[' && source_[token + 1] == '['))
      token = after(token);
    else
      return token;
  }
}

uint32_t Brackets::after_angles(uint32_t token) const {
  const uint32_t end = match_angles(token, false);
  return end != 0 ? end : match_angles(token, true);
}

bool Brackets::opens_arguments(uint32_t token, bool spaced_is_less_than) const {
  const Symbol before = source_[token - 1];
  return is_word(before) &&
         (!spaced_is_less_than || !is_name(before) || source_.touches_next(token - 1));
}

uint32_t Brackets::match_angles(uint32_t token, bool spaced_is_less_than) const {
  for (int depth = 0;; token = after(token)) {
    const Symbol symbol = source_[token];
    const bool joins_next = source_.touches_next(token);
    if (symbol == word::end || is_any(symbol, ";)]}")) return 0;
    // The `>` of `operator>` closes nothing.
    if (symbol == word::operator_) return 0;
    // A body, unlike the braces of `T{}`, means that a less-than was taken for a bracket.
    if (symbol == '{' && source_[token + 1] != '}') return 0;
    if (depth > 0 && joins_next && symbol == '<' && is_any(source_[token + 1], "<="))
      ++token;
    else if (symbol == '<' && (depth == 0 || opens_arguments(token, spaced_is_less_than)))
      ++depth;
    else if (symbol == '>' && (!joins_next || source_[token + 1] != '=') && --depth == 0)
      return token + 1;
  }
}

}  // namespace cubinet::compile
