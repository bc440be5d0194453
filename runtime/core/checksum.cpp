#include "core/checksum.h"

#include <bit>

namespace cubinet {
namespace {

constexpr uint64_t prime1 = 0x9e3779b185ebca87;
constexpr uint64_t prime2 = 0xc2b2ae3d27d4eb4f;
constexpr uint64_t prime3 = 0x165667b19e3779f9;
constexpr uint64_t prime4 = 0x85ebca77c2b2ae63;
constexpr uint64_t prime5 = 0x27d4eb2f165667c5;

[[gnu::always_inline]] inline uint64_t mix(uint64_t state, uint64_t input) {
  return std::rotl(state + input * prime2, 31) * prime1;
}

// Consumes whole 32-byte stripes.
uint64_t hash_stripes(std::string_view& bytes) {
  uint64_t lanes[] = {prime1 + prime2, prime2, 0, 0 - prime1};
  for (; bytes.size() >= 32; bytes.remove_prefix(32))
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i)
      lanes[i] = mix(lanes[i], load_little_endian<uint64_t>(&bytes[8 * i]));
  uint64_t hash = std::rotl(lanes[0], 1) + std::rotl(lanes[1], 7) + std::rotl(lanes[2], 12) +
                  std::rotl(lanes[3], 18);
  for (const uint64_t lane : lanes) hash = (hash ^ mix(0, lane)) * prime1 + prime4;
  return hash;
}

}  // namespace

uint64_t checksum(std::string_view bytes) noexcept {
  uint64_t hash = bytes.size();
  hash += bytes.size() >= 32 ? hash_stripes(bytes) : prime5;
  for (; bytes.size() >= 8; bytes.remove_prefix(8))
    hash = std::rotl(hash ^ mix(0, load_little_endian<uint64_t>(&bytes.front())), 27) * prime1 +
           prime4;
  for (; bytes.size() >= 4; bytes.remove_prefix(4))
    hash = std::rotl(hash ^ load_little_endian<uint32_t>(&bytes.front()) * prime1, 23) * prime2 +
           prime3;
  for (const char byte : bytes)
    hash = std::rotl(hash ^ static_cast<unsigned char>(byte) * prime5, 11) * prime1;

  hash = (hash ^ hash >> 33) * prime2;
  hash = (hash ^ hash >> 29) * prime3;
  return hash ^ hash >> 32;
}

}  // namespace cubinet
