// The slicer, from its tokenizer to the text that it writes.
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

// The slicer adds only `__attribute__((unused))`.
void require_subsequence(const compile::TokenizedSource& sliced,
                         const compile::TokenizedSource& whole) {
  constexpr std::string_view attribute = "__attribute__((unused))\n";
  constexpr size_t attribute_tokens = 6;
  size_t from = 0;
  for (size_t token = 0; sliced[token] != compile::word::end; ++token) {
    if (sliced.text.substr(sliced.tokens[token].offset).starts_with(attribute)) {
      token += attribute_tokens - 1;
      continue;
    }
    while (whole[from] != compile::word::end && whole.spelling(from) != sliced.spelling(token))
      ++from;
    require(whole[from++] != compile::word::end, "slicing only leaves tokens out");
  }
}

}  // namespace

bool slicer(std::string_view input) {
  const auto source = unless<compile::CannotSlice>([&] { return compile::tokenize(input); });
  if (!source) return false;
  require_in_order(*source);
  const auto sliced =
      unless<compile::CannotSlice>([&] { return compile::slice_source(input, "/cuda/"); });
  if (sliced) require_subsequence(compile::tokenize(sliced->text), *source);
  return sliced.has_value();
}

}  // namespace cubinet::fuzz
