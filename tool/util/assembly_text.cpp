#include "util/assembly_text.h"

#include "util/text.h"

namespace cubinet::inline util {

// The compiler halves the backslashes, and the assembler reads the octal.
std::string escape_for_assembler(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += is_alphanumeric(c, "_/.-:,[]")
                   ? std::string(1, c)
                   : fmt::format(R"(\\{:03o})", static_cast<unsigned char>(c));
  return escaped;
}

}  // namespace cubinet::inline util
