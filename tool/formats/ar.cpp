#include "formats/ar.h"

#include <charconv>

#include "util/text.h"

namespace cubinet::formats {
namespace {

constexpr std::string_view magic = "!<arch>\n";
constexpr std::string_view thin_magic = "!<thin>\n";
constexpr uint64_t header_size = 60;

uint64_t decimal(std::string_view text) {
  uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc())
    throw FormatError("an archive member's header is damaged");
  return number;
}

// An archive cut between two members shows it only in its symbol table.
void check_symbol_table(Bytes table, uint64_t word_size, Bytes archive) {
  const auto big_endian = [&](uint64_t index) {
    uint64_t number = 0;
    for (uint64_t i = 0; i < word_size; ++i) number = number << 8 | table.u8(index * word_size + i);
    return number;
  };
  for (uint64_t i = 1, count = big_endian(0); i <= count; ++i)
    archive.slice(big_endian(i), header_size, "a member that the symbol table names");
}

}  // namespace

bool is_ar(Bytes bytes) { return bytes.holds(magic) || is_thin_ar(bytes); }
bool is_thin_ar(Bytes bytes) { return bytes.holds(thin_magic); }

ArReader::ArReader(Bytes archive) : archive_(archive), at_(magic.size()) {}

bool ArReader::next(ArMember& member) {
  while (at_ < archive_.size()) {
    const Bytes header = archive_.slice(at_, header_size, "an archive member's header");
    if (!header.holds("`\n", 58)) throw FormatError("an archive member's header is damaged");
    std::string_view name = trim(header.slice(0, 16).view());
    const bool is_table = name == "/" || name == "//" || name == "/SYM64/";
    const uint64_t size =
        is_table || !is_thin_ar(archive_) ? decimal(header.slice(48, 10).view()) : 0;
    Bytes bytes = archive_.slice(at_ + header_size, size, "an archive member");
    at_ = align_up(at_ + header_size + size, 2);

    if (name == "//") {
      long_names_ = bytes;
    } else if (is_table) {
      check_symbol_table(bytes, name == "/" ? 4 : 8, archive_);
    } else {
      if (name.starts_with('/')) {
        name = long_names_.from(decimal(name.substr(1)), "a member's name").view();
        name = name.substr(0, name.find_first_of({"\n\0", 2}));
      } else if (name.starts_with("#1/")) {  // BSD puts a long name before the contents
        const Bytes padded = bytes.slice(0, decimal(name.substr(3)), "a member's name");
        name = padded.text();
        bytes = bytes.from(padded.size());
      }
      if (name.ends_with('/')) name.remove_suffix(1);
      member = {name, bytes};
      return true;
    }
  }
  return false;
}

}  // namespace cubinet::formats
