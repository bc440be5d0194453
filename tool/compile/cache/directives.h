// Reads the preprocessor's directives out of a source, without preprocessing it.
//
// Every `#` is taken for the start of one, even in a comment, a string or a skipped block.
// So none is missed, and callers must not mind one too many.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubinet::compile {

struct Directive {
  std::string name;  // `if`, `elif`, `define`, `embed`, or `include` and its kin
  // As CppLexer gives them. The `(` that opens a macro's parameters is `parameter_list`.
  std::vector<std::string> tokens;
};

inline constexpr std::string_view parameter_list = "#(";

std::vector<Directive> read_directives(std::string_view text);

}  // namespace cubinet::compile
