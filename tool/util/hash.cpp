#include "util/hash.h"

#include <xxhash.h>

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
  for (int shift = 0; shift < 64; shift += 8) fields_ += static_cast<char>(number >> shift);
  return *this;
}

}  // namespace cubinet::inline util
