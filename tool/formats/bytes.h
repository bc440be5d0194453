// The one bounds-checked layer between a file's bytes and every binary reader.
//
// Offsets and sizes come from the file, so each is checked here without overflow.
// A reader built on Bytes can be wrong about a damaged file, but cannot leave it.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/checksum.h"

namespace cubinet::formats {

// what() is a clause about the input: "the section table runs past the end ...".
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The input may well be sound, but it is of a kind that this release does not know.
class UnknownFormat : public FormatError {
 public:
  using FormatError::FormatError;
};

// A view, as are all that the readers return: the bytes must outlive it.
// `what` names the part being read, for the FormatError.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::string_view bytes) : bytes_(bytes) {}
  Bytes(const std::string& bytes) : bytes_(bytes) {}
  Bytes(std::string&&) = delete;

  std::string_view view() const { return bytes_; }
  uint64_t size() const { return bytes_.size(); }
  bool empty() const { return bytes_.empty(); }
  bool has(uint64_t offset, uint64_t count) const {
    return offset <= size() && count <= size() - offset;
  }
  bool holds(std::string_view text, uint64_t offset = 0) const {
    return has(offset, text.size()) && bytes_.substr(offset, text.size()) == text;
  }

  Bytes slice(uint64_t offset, uint64_t count, const char* what = "a field") const {
    if (!has(offset, count)) throw_past_end(what, offset, count);
    return bytes_.substr(offset, count);
  }
  Bytes from(uint64_t offset, const char* what = "a field") const {
    if (offset > size()) throw_past_end(what, offset, 0);
    return bytes_.substr(offset);
  }
  // Where a slice of these bytes starts.
  uint64_t offset_of(Bytes part) const { return part.bytes_.data() - bytes_.data(); }

  uint8_t u8(uint64_t offset) const { return read<uint8_t>(offset); }
  uint16_t u16(uint64_t offset) const { return read<uint16_t>(offset); }
  uint32_t u32(uint64_t offset) const { return read<uint32_t>(offset); }
  uint64_t u64(uint64_t offset) const { return read<uint64_t>(offset); }
  // Up to the NUL, which must be there.
  std::string_view c_string(uint64_t offset) const;
  // Up to the first NUL, or all.
  std::string_view text() const { return bytes_.substr(0, bytes_.find('\0')); }

 private:
  template <typename Unsigned>
  Unsigned read(uint64_t offset) const {
    return load_little_endian<Unsigned>(&slice(offset, sizeof(Unsigned)).bytes_.front());
  }
  [[noreturn]] void throw_past_end(const char* what, uint64_t offset, uint64_t count) const;

  std::string_view bytes_;
};

constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

}  // namespace cubinet::formats
