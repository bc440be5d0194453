// Who wrote each part of a source.
//
// The boldest pruning rests on how the platform, which is the standard library and the
// toolkit, is written. Any other library may do what a user may, under `-isystem` too.
#pragma once

#include <string_view>
#include <vector>

#include "compile/slice/tokens.h"

namespace cubinet::compile {

enum class Author {
  user,
  third_party,  // any other system header
  platform,
};

class Authors {
 public:
  Authors(const TokenizedSource& source, std::string_view toolkit_folder);

  bool is_users(Span span) const { return of(span) == Author::user; }
  bool is_platforms(Span span) const { return of(span) == Author::platform; }

 private:
  Author of(Span span) const;

  const TokenizedSource& source_;
  std::vector<Author> by_origin_;
};

}  // namespace cubinet::compile
