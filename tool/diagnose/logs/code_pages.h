// What each diagnostic code means, from docs/diagnostics.md as it was at build time.
#pragma once

#include <optional>
#include <string_view>

#include "util/diagnostic.h"

namespace cubinet::diagnose {

struct CodePage {
  Code code = code::internal;
  std::string meaning;
  std::string fix;
};

const std::vector<CodePage>& code_pages();
// Null for a number that is not a code.
const CodePage* find_page(Code code);

// The code's meaning and fix.
Diagnostic from_page(Code code);
// The same from `0303` or `303`, if that is a code.
std::optional<Diagnostic> cause_of_code(std::string_view digits);

}  // namespace cubinet::diagnose
