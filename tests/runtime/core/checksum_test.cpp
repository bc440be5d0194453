#include "core/checksum.h"

#include <gtest/gtest.h>
#include <xxhash.h>

#include <string>

namespace cubinet {
namespace {

TEST(Checksum, EqualsTheReferenceXxh64AtEveryLengthAndAlignment) {
  std::string bytes;
  for (unsigned i = 0; i < 1100; ++i) bytes += static_cast<char>(i * i * 31 + i / 7);
  for (size_t start = 0; start < 8; ++start) {
    for (size_t size = 0; start + size <= bytes.size(); ++size) {
      const std::string_view part = std::string_view(bytes).substr(start, size);
      ASSERT_EQ(checksum(part), XXH64(part.data(), part.size(), 0)) << start << " " << size;
    }
  }
}

}  // namespace
}  // namespace cubinet
