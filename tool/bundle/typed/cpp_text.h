// Makes names and numbers safe to write into generated C++.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bundle/typed/facts.h"

namespace cubinet::bundle {

// `Tile<64, 32>` gives `Tile_64_32`. A keyword gets a final `_`.
std::string to_identifier(std::string_view text);
std::string to_string_literal(std::string_view text);
// One line, with its newline.
std::string to_comment(std::string_view text);
// From decimal digits, with no warning at the ends of the 64-bit ranges.
std::string to_number(const std::string& digits);

using Scope = std::vector<facts::Namespace>;

// Where the header puts something from `namespaces` of a source: within the bundle's
// namespace, which is not repeated, and without the anonymous ones.
Scope scope_in_bundle(const std::string& bundle, const Scope& namespaces);
// `::ops::detail::name`
std::string qualify(const Scope& scope, const std::string& name);

// Text in order, with namespaces opened and closed as needed.
class ScopedText {
 public:
  void add(const Scope& scope, std::string_view text);
  std::string text() const;

 private:
  std::string text_;
  std::string opening_;
  std::string closing_;
};

}  // namespace cubinet::bundle
