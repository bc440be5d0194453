// SHA-256, from OpenSSL.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

struct SHA256state_st;  // NOLINT(readability-identifier-naming): OpenSSL's

namespace cubinet::inline util {

class Sha256 {
 public:
  static constexpr size_t hex_size = 64;

  Sha256();

  Sha256& add(std::string_view bytes);
  // Of all that has been added so far; more may follow.
  std::string hex() const;
  // As a wheel's RECORD has it: safe in a URL, and without padding.
  std::string base64() const;

 private:
  std::array<unsigned char, hex_size / 2> digest() const;

  std::unique_ptr<SHA256state_st, void (*)(SHA256state_st*)> state_;
};

}  // namespace cubinet::inline util
