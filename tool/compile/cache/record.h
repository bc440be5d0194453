// The encoding inside cache entries: numbers and counted strings, end to end.
//
// The store checks each entry's checksum and keys hold the format's version, so a
// reader meets only what its writer wrote. If it ever runs off the end, it throws.
#pragma once

#include <stdexcept>

#include "core/checksum.h"
#include "util/hash.h"

namespace cubinet::compile {

class RecordWriter {
 public:
  RecordWriter& add(uint64_t number) {
    for (int shift = 0; shift < 64; shift += 8) bytes_ += static_cast<char>(number >> shift);
    return *this;
  }
  RecordWriter& add(std::string_view text) {
    add(text.size()).bytes_ += text;
    return *this;
  }
  RecordWriter& add_seconds(double seconds) { return add(static_cast<uint64_t>(seconds * 1e6)); }
  RecordWriter& add(const Digest& digest) { return add(digest.high).add(digest.low); }
  RecordWriter& add(const std::vector<std::string>& texts) {
    add(texts.size());
    for (const std::string& text : texts) add(text);
    return *this;
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }
  uint64_t number() { return load_little_endian<uint64_t>(&take(8).front()); }
  std::string_view view() { return take(number()); }
  std::string text() { return std::string(view()); }
  double seconds() { return static_cast<double>(number()) / 1e6; }
  Digest digest() { return {number(), number()}; }
  std::vector<std::string> texts() {
    std::vector<std::string> all;
    for (uint64_t count = number(); count > 0; --count) all.push_back(text());
    return all;
  }

 private:
  std::string_view take(uint64_t count) {
    if (count > rest_.size()) throw std::out_of_range("a cache entry ends early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

}  // namespace cubinet::compile
