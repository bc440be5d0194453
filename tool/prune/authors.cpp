#include "prune/authors.h"

#include <algorithm>
#include <unordered_map>

namespace cubinet {
namespace {

// As in `/usr/include/c++/12` and `/usr/include/x86_64-linux-gnu/c++/12`.
bool is_standard_library(std::string_view file) {
  return file.find("/c++/", file.find("/include/")) != std::string_view::npos;
}

bool is_beyond_plain_c(const Token& token) {
  const Symbol symbol = token.symbol;
  return symbol == word::template_ || symbol == word::namespace_ || symbol == word::operator_ ||
         symbol == word::static_assert_ || (symbol >= word::global && symbol <= word::managed);
}

Author author_of(const TokenizedSource& source, size_t index, std::string_view toolkit_folder) {
  const Origin& origin = source.origins[index];
  if (!toolkit_folder.empty() && origin.quoted_file.find(toolkit_folder) == 1)
    return Author::toolkit;
  // The preprocessor names a system folder by its real path, which may not be the toolkit's.
  if (origin.quoted_file.find("/include/cccl/") != std::string_view::npos) return Author::toolkit;
  if (!origin.is_system) return Author::user;
  if (is_standard_library(origin.quoted_file)) return Author::system;

  const auto first_token_of = [&](size_t i) {
    return i == source.origins.size()
               ? source.tokens.end()
               : std::ranges::lower_bound(source.tokens, source.origins[i].offset, {},
                                          &Token::offset);
  };
  return std::any_of(first_token_of(index), first_token_of(index + 1), is_beyond_plain_c)
             ? Author::third_party
             : Author::system;
}

}  // namespace

Authors::Authors(const TokenizedSource& source, std::string_view toolkit_folder) : source_(source) {
  // A macro from a system header marks its expansion as system text, in a user's file too.
  std::unordered_map<std::string_view, Author> by_file;
  for (size_t i = 0; i < source.origins.size(); ++i) {
    Author& author =
        by_file.try_emplace(source.origins[i].quoted_file, Author::system).first->second;
    author = std::min(author, author_of(source, i, toolkit_folder));
  }
  by_origin_.reserve(source.origins.size());
  for (const Origin& origin : source.origins) by_origin_.push_back(by_file[origin.quoted_file]);
}

Author Authors::of(Span span) const {
  return by_origin_[&source_.origin_of(span.begin) - source_.origins.data()];
}

}  // namespace cubinet
