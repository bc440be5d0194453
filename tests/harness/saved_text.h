// A text file as editors, spreadsheets and PowerShell save it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "util/text.h"

namespace cubinet::test {

inline std::string utf16(std::string_view ascii, bool little_endian) {
  std::string bytes;
  for (const char c : ascii) bytes += little_endian ? std::string{c, 0} : std::string{0, c};
  return bytes;
}

// Every one of these means what `clean` does.
inline std::vector<std::string> saved_forms(std::string_view clean) {
  const std::string crlf = replace_all(clean, "\n", "\r\n");
  return {crlf,
          "\xef\xbb\xbf" + crlf,
          "\xff\xfe" + utf16(crlf, true),
          "\xfe\xff" + utf16(crlf, false),
          utf16(crlf, true),
          replace_all(clean, "\n", "\r"),
          "\n\n" + replace_all(clean, "\n", " \n\n"),
          std::string(trim(clean))};
}

}  // namespace cubinet::test
