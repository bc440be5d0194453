// Reads the outline of PTX text: its version, its target and its functions.
//
// This is no parser. It knows comments, strings and braces, which is enough to find
// each body and to notice a file that was cut. Everything here throws FormatError.
#pragma once

#include <string_view>
#include <vector>

#include "core/compat.h"

namespace cubinet::formats {

struct PtxFunction {
  std::string_view symbol;
  bool is_kernel = false;  // `.entry` rather than `.func`
  std::string_view body;   // between the outer braces
};

// Whether the first directive is `.version`, followed by `.target`.
bool is_ptx(std::string_view text);

// Target and PTX version; the toolkit too, if nvcc's opening comment is there.
ImageTraits read_ptx_traits(std::string_view text);

// The functions that have a body, in file order.
std::vector<PtxFunction> read_ptx_functions(std::string_view text);

// The module whose `.version` is at that place in other data, with its opening comments. It ends
// with the text, or where the next module starts. Empty unless it is whole and has a kernel.
std::string_view ptx_module_at(std::string_view data, size_t version);

// Takes the next word, string or punctuation mark from the front of `text`, skipping
// space and comments. Dots and `::` stay within a word. Empty at the end.
std::string_view take_ptx_token(std::string_view& text);

}  // namespace cubinet::formats
