#include "util/sha256.h"

// The newer interface loads providers at run time, which the static auditor cannot do.
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

#include "util/text.h"

namespace cubinet::inline util {

Sha256::Sha256() : state_(new SHA256_CTX, [](SHA256_CTX* state) { delete state; }) {
  SHA256_Init(state_.get());
}

Sha256& Sha256::add(std::string_view bytes) {
  SHA256_Update(state_.get(), bytes.data(), bytes.size());
  return *this;
}

std::string Sha256::hex() const {
  SHA256_CTX copy = *state_;
  unsigned char digest[hex_size / 2];
  SHA256_Final(digest, &copy);
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

}  // namespace cubinet::inline util
