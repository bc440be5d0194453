// The slicer, from its tokenizer to the text that it writes.
#include <array>

#include "compile/slice/host_view.h"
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

// The slicer adds only the `;` that stands for a body.
void require_subsequence(const compile::TokenizedSource& sliced,
                         const compile::TokenizedSource& whole) {
  size_t from = 0;
  for (size_t token = 0; sliced[token] != compile::word::end; ++token) {
    if (sliced[token] == ';') continue;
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
  toolkit::read_registrations(input);
  const auto slices = unless<compile::CannotSlice>([&] {
    compile::host_view_of(compile::Outline(input));
    return std::array{compile::slice_source(input, {}, compile::Breadth::narrow),
                      compile::slice_source(input, {}, compile::Breadth::wide)};
  });
  if (!slices) return false;
  for (const compile::Slice& slice : *slices)
    require_subsequence(compile::tokenize(slice.text), *source);
  return true;
}

}  // namespace cubinet::fuzz
