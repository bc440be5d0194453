// Pairs (), [] and {}, and guesses at <>.
#pragma once

#include <vector>

#include "compile/slice/tokens.h"

namespace cubinet::compile {

class Brackets {
 public:
  // Throws CannotSlice if they do not balance.
  explicit Brackets(const TokenizedSource& source);

  // The token after this one, or after its partner if it opens a pair.
  uint32_t after(uint32_t token) const { return next_[token]; }
  // Past any attributes, exception specifications and pragmas.
  uint32_t skip_annotations(uint32_t token) const;
  // The token after the `>` that closes this `<`; or zero, if it may be a less-than.
  uint32_t after_angles(uint32_t token) const;

 private:
  uint32_t match_angles(uint32_t token, bool spaced_is_less_than) const;
  bool opens_arguments(uint32_t token, bool spaced_is_less_than) const;

  const TokenizedSource& source_;
  std::vector<uint32_t> next_;
};

}  // namespace cubinet::compile
