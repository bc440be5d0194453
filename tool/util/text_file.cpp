#include "util/text_file.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/ostreamwrapper.h>

#include <sstream>

#include "util/codes.h"
#include "util/text.h"

namespace cubinet::inline util {

std::string to_utf8(std::string_view bytes) {
  using Transcoder = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
  rapidjson::MemoryStream memory(bytes.data(), bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(memory);
  std::ostringstream text;
  rapidjson::OStreamWrapper output(text);
  bool converts = input.GetType() != rapidjson::kUTF8 && bytes.size() % 2 == 0;
  while (converts && input.Peek() != 0) converts = Transcoder::Transcode(input, output);
  return converts && input.Tell() == bytes.size() ? text.str() : std::string(bytes);
}

std::string decode_text(std::string_view bytes, const std::string& file_name) {
  // Joining files with `cat` leaves marks in the middle too.
  const std::string text = replace_all(to_utf8(bytes), "\ufeff", "");
  if (text.find('\0') != std::string::npos)
    throw_error(code::not_text, "`" + file_name + "` is not text in UTF-8, UTF-16 or UTF-32",
                "save it as plain text in UTF-8; from a spreadsheet, as CSV");
  return replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
}

}  // namespace cubinet::inline util
