#include "util/sha256.h"

#include <openssl/evp.h>

#include <stdexcept>

#include "util/text.h"

namespace cubinet::inline util {
namespace {

void require(bool worked) {
  if (!worked) throw std::runtime_error("OpenSSL cannot compute SHA-256");
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  require(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

Sha256& Sha256::add(std::string_view bytes) {
  require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
  return *this;
}

std::string Sha256::hex() const {
  const Sha256 copy;
  unsigned char digest[hex_size / 2];
  require(EVP_MD_CTX_copy_ex(copy.context_.get(), context_.get()) == 1 &&
          EVP_DigestFinal_ex(copy.context_.get(), digest, nullptr) == 1);
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

}  // namespace cubinet::inline util
