// Finds the headers that sources may ask for, without preprocessing them.
//
// The preprocessor names the files that it read, but not how they were spelled, nor
// those that it only tested for or skipped. A name too many costs little, so
// conditions are ignored, and every definition of a macro counts.
//
// A test can be spread over files and the command line:
//
//   #define HAS(x) __has_include(x)     HAS passes its argument on, so it is a test too
//   -DTUNING="tuning.h"
//   #if HAS(TUNING)                     asks for tuning.h
//
// Each use of a test must lead to names in some such way. If one does not, the names are
// incomplete, and only the preprocessor can tell what the sources mean.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compile/cache/directives.h"

namespace cubinet::compile {

using Names = std::set<std::string, std::less<>>;

class HeaderNames {
 public:
  void read(std::string_view text);
  // Returns false if the texts depend on more than these names can tell, as `__TIME__` does.
  bool add_to(Names& headers) const;

 private:
  std::vector<Directive> directives_;
  bool reads_the_clock_ = false;
};

// The same for one text alone.
bool add_header_names(std::string_view text, Names& headers);

// A compiler's `-D` and `-include` flags, as the text of a source.
std::string directives_in(const std::vector<std::string>& flags);

// Whether the text may read the clock, or test for a header by itself.
bool has_unknowable_macro(std::string_view text);

}  // namespace cubinet::compile
