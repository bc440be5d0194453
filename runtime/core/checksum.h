// XXH64 with seed zero, which guards a bundle against damage (not against forgery).
// Written out here because the runtime has no dependencies.
#pragma once

#include <cstdint>
#include <string_view>

namespace cubinet {

uint64_t checksum(std::string_view bytes) noexcept;

// Bundles are little-endian on every host.
template <typename Unsigned>
[[gnu::always_inline]] inline Unsigned load_little_endian(const char* bytes) noexcept {
  Unsigned value = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < sizeof value; ++i)
    value |= static_cast<Unsigned>(static_cast<unsigned char>(bytes[i])) << (8 * i);
  return value;
}

template <typename Unsigned>
void store_little_endian(char* bytes, Unsigned value) noexcept {
  for (size_t i = 0; i < sizeof value; ++i) bytes[i] = static_cast<char>(value >> (8 * i));
}

}  // namespace cubinet
