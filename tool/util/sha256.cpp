#include "util/sha256.h"

// The newer interface loads providers at run time, which the static auditor cannot do.
#define OPENSSL_API_COMPAT 10101
#include <openssl/evp.h>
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

std::array<unsigned char, Sha256::hex_size / 2> Sha256::digest() const {
  SHA256_CTX copy = *state_;
  std::array<unsigned char, hex_size / 2> bytes{};
  SHA256_Final(bytes.data(), &copy);
  return bytes;
}

std::string Sha256::hex() const {
  std::string text;
  for (const unsigned char byte : digest()) text += fmt::format("{:02x}", byte);
  return text;
}

std::string Sha256::base64() const {
  std::string text(hex_size, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), digest().data(), hex_size / 2);
  text.resize(text.find('='));
  return replace_all(replace_all(text, "+", "-"), "/", "_");
}

}  // namespace cubinet::inline util
