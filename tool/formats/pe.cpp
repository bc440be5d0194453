#include "formats/pe.h"

#include <algorithm>

namespace cubinet::formats {
namespace {

constexpr uint64_t header_pointer = 0x3c;
constexpr uint64_t header_size = 24;

}  // namespace

bool is_pe(Bytes bytes) {
  return bytes.holds("MZ") && bytes.has(header_pointer, 4) &&
         bytes.holds({"PE\0\0", 4}, bytes.u32(header_pointer));
}

Pe::Pe(Bytes file) {
  constexpr uint64_t row_size = 40;
  constexpr uint32_t executable = 0x20000000;
  if (!is_pe(file)) throw FormatError("it has no PE header");
  const uint64_t start = file.u32(header_pointer);
  header_ = file.slice(start, header_size, "the PE header");
  optional_header_ = file.slice(start + header_size, header_.u16(20), "the PE header");
  const Bytes table = file.slice(start + header_size + optional_header_.size(),
                                 header_.u16(6) * row_size, "the section table");
  uint64_t total = 0;
  for (uint64_t at = 0; at < table.size(); at += row_size) {
    const Bytes row = table.slice(at, row_size);
    if (row.u32(16) == 0 || row.u32(20) == 0) continue;
    const Bytes padded = file.slice(row.u32(20), row.u32(16), "a section");
    total += padded.size();
    if (total > file.size()) throw FormatError("its sections overlap");
    extent_ = std::max(extent_, file.offset_of(padded) + padded.size());
    sections_.push_back({row.slice(0, 8).text(), row.u32(12), (row.u32(36) & executable) != 0,
                         padded.view().substr(0, row.u32(8) != 0 ? row.u32(8) : row.u32(16))});
  }
}

Bytes Pe::bytes_at(uint32_t address) const {
  for (const PeSection& section : sections_)
    if (address - section.address < section.bytes.size())
      return section.bytes.from(address - section.address);
  throw FormatError("its import table points outside the file");
}

Bytes Pe::directory(uint32_t index) const {
  constexpr uint16_t wide_magic = 0x20b;
  const uint64_t first = optional_header_.u16(0) == wide_magic ? 112 : 96;
  if (index >= optional_header_.u32(first - 4)) return {};
  const uint32_t address = optional_header_.u32(first + uint64_t{8} * index);
  return address == 0 ? Bytes() : bytes_at(address);
}

std::vector<std::string_view> Pe::imported_libraries() const {
  struct Table {
    uint32_t directory;
    uint64_t row_size;
    uint64_t name;
  };
  std::vector<std::string_view> names;
  for (const Table& table : {Table{1, 20, 12}, Table{13, 32, 4}}) {
    const Bytes rows = directory(table.directory);
    for (uint64_t at = table.name; rows.has(at, 4) && rows.u32(at) != 0; at += table.row_size)
      names.push_back(bytes_at(rows.u32(at)).c_string(0));
  }
  return names;
}

}  // namespace cubinet::formats
