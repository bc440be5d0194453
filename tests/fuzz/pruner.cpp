// The pruner, from its tokenizer to the text that it writes.
#include "compile/slice/slice.h"
#include "fuzz/entry_points.h"

namespace cubinet::fuzz {
namespace {

void require_in_order(const compile::TokenizedSource& source) {
  size_t end = 0;
  for (const compile::Token& token : source.tokens) {
    require(token.offset >= end, "tokens do not overlap");
    end = size_t{token.offset} + token.length;
  }
  require(end == source.text.size(), "the last token ends the text");
}

// The pruner adds only `__attribute__((unused))`.
void require_subsequence(const compile::TokenizedSource& pruned,
                         const compile::TokenizedSource& whole) {
  constexpr std::string_view excuse = "__attribute__((unused))\n";
  constexpr size_t excuse_tokens = 6;
  size_t from = 0;
  for (size_t token = 0; pruned[token] != compile::word::end; ++token) {
    if (pruned.text.substr(pruned.tokens[token].offset).starts_with(excuse)) {
      token += excuse_tokens - 1;
      continue;
    }
    while (whole[from] != compile::word::end && whole.spelling(from) != pruned.spelling(token))
      ++from;
    require(whole[from++] != compile::word::end, "pruning only leaves tokens out");
  }
}

}  // namespace

bool pruner(std::string_view input) {
  const auto source = unless<compile::CannotPrune>([&] { return compile::tokenize(input); });
  if (!source) return false;
  require_in_order(*source);
  const auto pruned = unless<compile::CannotPrune>([&] { return compile::prune(input, "/cuda/"); });
  if (pruned) require_subsequence(compile::tokenize(pruned->text), *source);
  return pruned.has_value();
}

}  // namespace cubinet::fuzz
