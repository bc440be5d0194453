// Text files as editors, spreadsheets and PowerShell save them.
#pragma once

#include <string>
#include <string_view>

namespace cubinet::inline util {

// Gives UTF-8 with LF line ends and no byte-order mark, from UTF-8 or UTF-16 with
// any line ends. Throws Error if the bytes are not text.
std::string decode_text(std::string_view bytes, const std::string& file_name);

}  // namespace cubinet::inline util
