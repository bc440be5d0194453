// Reads `ar` archives in place: static libraries, thin ones, and Debian packages. It also replaces
// members.
//
// libarchive reads the format too, but not thin archives, and it copies each member.
#pragma once

#include <string_view>

#include "formats/rope.h"

namespace cubinet::formats {

struct ArMember {
  std::string_view name;  // in a thin archive, a path from the archive's folder
  Bytes bytes;            // empty in a thin archive
};

bool is_ar(Bytes bytes);
bool is_thin_ar(Bytes bytes);

// Reads one header at a time, so that a large archive need not be in memory at once.
class ArReader {
 public:
  explicit ArReader(Bytes archive);

  // False at the end. Skips the symbol and name tables. Throws FormatError.
  bool next(ArMember& member);

 private:
  Bytes archive_;
  Bytes long_names_;
  uint64_t at_;
};

// BSD's archives have names and a symbol table of another form.
bool can_resize_members(Bytes archive);
// Each splice stands for the bytes of one member, in their order, and changes its size by an even
// number. Throws FormatError.
Rope replace_members(Bytes archive, std::vector<Splice> members);
// For each entry of the symbol table, the offset of its member's bytes.
std::vector<uint64_t> members_of_symbols(Bytes archive);

}  // namespace cubinet::formats
