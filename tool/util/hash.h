// 128-bit content hashes (XXH3), for cache keys and for telling contents apart.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cubinet::inline util {

struct Digest {
  uint64_t high = 0;
  uint64_t low = 0;

  std::string hex() const;
  auto operator<=>(const Digest&) const = default;
};

Digest digest_of(std::string_view bytes);

// Hashes a sequence of fields. Their bounds count: ("ab", "c") is not ("a", "bc").
class Hasher {
 public:
  Hasher& add(std::string_view field);
  Hasher& add(const std::vector<std::string>& fields);
  Hasher& add(uint64_t number);
  Hasher& add(const Digest& digest) { return add(digest.high).add(digest.low); }
  Digest finish() const { return digest_of(fields_); }

 private:
  std::string fields_;
};

}  // namespace cubinet::inline util
