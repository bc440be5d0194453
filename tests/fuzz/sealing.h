// Makes a changed bundle's sizes and checksums right again, so that the change gets past them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cubinet::fuzz {

// The manifest may have grown or shrunk. A bundle that is sound comes back as it was.
std::string seal_bundle(std::string_view bundle);
// For an ELF file, in which nothing may move.
std::string seal_embedded_heads(std::string file);

// A copy with no NUL or spare room after it, so that AddressSanitizer sees a read past its end.
class Exact {
 public:
  explicit Exact(std::string_view bytes) : bytes_(bytes.begin(), bytes.end()) {}
  std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::vector<char> bytes_;
};

}  // namespace cubinet::fuzz
