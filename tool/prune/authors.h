// Who wrote each part of a source.
//
// The boldest pruning rests on how the standard library and the toolkit are written.
// Any other library may do what a user may, whether or not it is under `-isystem`.
#pragma once

#include <string_view>
#include <vector>

#include "prune/tokens.h"

namespace cubinet {

enum class Author {
  user,
  third_party,  // C++ in any other system header
  toolkit,
  system,  // the standard library, and plain C
};

class Authors {
 public:
  Authors(const TokenizedSource& source, std::string_view toolkit_folder);

  Author of(Span span) const;
  bool is_users(Span span) const { return of(span) == Author::user; }
  bool is_platforms(Span span) const { return of(span) >= Author::toolkit; }

 private:
  const TokenizedSource& source_;
  std::vector<Author> by_origin_;
};

}  // namespace cubinet
