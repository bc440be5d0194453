#include "util/assembly_text.h"

#include <fmt/core.h>

#include <cctype>

#include "util/text.h"

namespace cubinet::inline util {

// The compiler halves the backslashes, and the assembler reads the octal.
std::string escape_for_assembler(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || contains("_/.-:,[]", {&c, 1}))
      escaped += c;
    else
      escaped += fmt::format(R"(\\{:03o})", byte);
  }
  return escaped;
}

}  // namespace cubinet::inline util
