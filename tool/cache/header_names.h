// Finds the headers that a source may ask for, without preprocessing it.
//
// The preprocessor names the files that it read, but not how they were spelled, nor
// those that it only tested for or skipped. A name too many costs little, so
// conditions and comments are ignored.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace cubinet {

using Names = std::set<std::string, std::less<>>;

// Returns false if the text depends on more than these names can tell, as `__TIME__` does.
bool add_header_names(std::string_view text, Names& headers);

// The same for a command line, whose macros may be anything.
bool has_unknowable_macro(std::string_view argument);

}  // namespace cubinet
