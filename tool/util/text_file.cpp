#include "util/text_file.h"

#include <iconv.h>

#include <optional>

#include "util/codes.h"
#include "util/text.h"

namespace cubinet::inline util {
namespace {

// Without a mark, the first character gives it away: these files start with ASCII.
const char* utf16_encoding(std::string_view bytes) {
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\xff\xfe") || (bytes[0] != 0 && bytes[1] == 0)) return "UTF-16LE";
  if (bytes.starts_with("\xfe\xff") || (bytes[0] == 0 && bytes[1] != 0)) return "UTF-16BE";
  return nullptr;
}

std::optional<std::string> to_utf8(std::string input, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string output(input.size() * 2, '\0');
  char* from = input.data();
  char* to = output.data();
  size_t unread = input.size();
  size_t room = output.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread != 0) return std::nullopt;
  output.resize(output.size() - room);
  return output;
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& file_name) {
  std::optional<std::string> text(bytes);
  if (const char* encoding = utf16_encoding(bytes)) text = to_utf8(*text, encoding);
  if (!text || text->find('\0') != std::string::npos)
    throw Error({.code = code::not_text,
                 .problem = "`" + file_name + "` is not text in UTF-8 or UTF-16",
                 .helps = {"save it as plain text in UTF-8; from a spreadsheet, as CSV"}});
  // Joining files with `cat` leaves marks in the middle too.
  const std::string unmarked = replace_all(*text, "\xef\xbb\xbf", "");
  return replace_all(replace_all(unmarked, "\r\n", "\n"), "\r", "\n");
}

}  // namespace cubinet::inline util
