#include "util/hash.h"

#include <xxhash.h>

#include <array>

#include "util/text.h"

namespace cubinet::inline util {

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", high, low); }

Digest digest_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

Hasher& Hasher::add(std::string_view field) {
  add(field.size());
  fields_ += field;
  return *this;
}

Hasher& Hasher::add(const std::vector<std::string>& fields) {
  add(fields.size());
  for (const std::string& field : fields) add(field);
  return *this;
}

Hasher& Hasher::add(uint64_t number) {
  std::array<char, 8> bytes{};
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(number >> 8 * i);
  fields_.append(bytes.data(), bytes.size());
  return *this;
}

}  // namespace cubinet::inline util
