// Reads a Windows program or DLL in place, as far as its sections and the DLLs that it imports.
// Everything here throws FormatError.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/bytes.h"

namespace cubinet::formats {

struct PeSection {
  std::string_view name;  // cut to eight characters: `.nv_fatb`
  uint32_t address = 0;
  bool executable = false;
  Bytes bytes;  // without the padding that the file's alignment adds
};

// Whether a PE header follows the DOS one.
bool is_pe(Bytes bytes);

class Pe {
 public:
  static constexpr uint16_t x86 = 0x14c;
  static constexpr uint16_t x86_64 = 0x8664;
  static constexpr uint16_t arm64 = 0xaa64;

  explicit Pe(Bytes file);

  uint16_t machine() const { return header_.u16(4); }
  const std::vector<PeSection>& sections() const { return sections_; }
  // Where the last section ends. A signature or an installer's payload may follow.
  uint64_t extent() const { return extent_; }
  // Those that are loaded with the file, and then those that are loaded at first use.
  std::vector<std::string_view> imported_libraries() const;

 private:
  Bytes bytes_at(uint32_t address) const;
  Bytes directory(uint32_t index) const;

  Bytes header_;
  Bytes optional_header_;
  std::vector<PeSection> sections_;
  uint64_t extent_ = 0;
};

}  // namespace cubinet::formats
