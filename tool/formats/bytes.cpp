#include "formats/bytes.h"

#include "util/text.h"

namespace cubinet::formats {

std::string_view Bytes::c_string(uint64_t offset) const {
  const Bytes rest = from(offset, "a name");
  const std::string_view name = rest.text();
  if (name.size() == rest.size()) throw FormatError("a name runs past the end of its table");
  return name;
}

void Bytes::throw_past_end(const char* what, uint64_t offset, uint64_t count) const {
  throw FormatError(fmt::format("{} runs past the end: {} bytes at offset {}, of {} in all", what,
                                count, offset, size()));
}

}  // namespace cubinet::formats
