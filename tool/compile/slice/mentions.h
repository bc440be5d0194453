// Reads the names in a piece of code, each with the place where C++ would look for it.
#pragma once

#include <functional>

#include "compile/slice/outline.h"

namespace cubinet::compile {

struct Mention {
  Symbol name = word::end;
  uint32_t token = 0;
  NamespaceId space = Namespaces::global;
  bool is_qualified = false;   // by `space`, which otherwise is the scope that it stands in
  bool is_member = false;      // of some class, so `space` means nothing
  bool is_declarator = false;  // it only finds earlier declarations of the same thing
  bool may_be_function = false;
};

// `span` is a part of the declaration. A name may be visited several times, for several places.
// Among them are those that the language supplies, such as `begin` for a range-based `for`.
void for_each_mention(const Outline& outline, const Declaration& declaration, Span span,
                      const std::function<void(const Mention&)>& visit);

// What cicc looks up in any source.
std::vector<Mention> mentions_by_the_compiler(const Outline& outline);

}  // namespace cubinet::compile
