// The pruner, from its tokenizer to the text that it writes.
#include "compile/slice/slice.h"
#include "fuzz/entry_points.h"

namespace cubinet::fuzz {
namespace {

void require_in_order(const TokenizedSource& source) {
  size_t end = 0;
  for (const Token& token : source.tokens) {
    require(token.offset >= end, "tokens do not overlap");
    end = size_t{token.offset} + token.length;
  }
  require(end == source.text.size(), "the last token ends the text");
}

// The pruner adds only `__attribute__((unused))`.
void require_subsequence(const TokenizedSource& pruned, const TokenizedSource& whole) {
  constexpr std::string_view excuse = "__attribute__((unused))\n";
  constexpr size_t excuse_tokens = 6;
  size_t from = 0;
  for (size_t token = 0; pruned[token] != word::end; ++token) {
    if (pruned.text.substr(pruned.tokens[token].offset).starts_with(excuse)) {
      token += excuse_tokens - 1;
      continue;
    }
    while (whole[from] != word::end && whole.spelling(from) != pruned.spelling(token)) ++from;
    require(whole[from++] != word::end, "pruning only leaves tokens out");
  }
}

}  // namespace

bool pruner(std::string_view input) {
  const auto source = unless<CannotPrune>([&] { return tokenize(input); });
  if (!source) return false;
  require_in_order(*source);
  const auto pruned = unless<CannotPrune>([&] { return prune(input, "/cuda/"); });
  if (pruned) require_subsequence(tokenize(pruned->text), *source);
  return pruned.has_value();
}

}  // namespace cubinet::fuzz
