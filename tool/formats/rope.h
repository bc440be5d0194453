// Describes a changed copy of a large file without holding that copy.
//
// Nearly all of a rewritten library is its input, so a Rope mostly points into the input, which
// must outlive it. Only new bytes take memory.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "formats/bytes.h"
#include "util/files.h"

namespace cubinet::formats {

class Rope {
 public:
  Rope& add_view(Bytes bytes);
  Rope& add_copy(std::string bytes);
  Rope& add_zeros(uint64_t count);
  Rope& add(const Rope& other);
  // Does nothing if it is that long already.
  Rope& pad_to(uint64_t size) { return add_zeros(size - std::min(size, size_)); }

  uint64_t size() const { return size_; }
  // In pieces of at most a megabyte.
  void stream(const PieceSink& sink) const;
  std::string flatten() const;

 private:
  struct Piece {
    const char* data;  // null for zeros
    uint64_t size;
    std::shared_ptr<const std::string> owner;
  };

  Rope& add(Piece piece);

  std::vector<Piece> pieces_;
  uint64_t size_ = 0;
};

// Bytes of any length in place of a part of a file.
struct Splice {
  uint64_t offset = 0;
  uint64_t size = 0;
  Rope with;
};

// A file with some of its bytes overwritten. Offsets are always those of the original. Throws
// FormatError for changes that overlap or leave the file, which only a damaged file asks for.
class PatchedFile {
 public:
  explicit PatchedFile(Bytes file) : file_(file) {}

  void put(uint64_t offset, std::string bytes);
  void put_u64(uint64_t offset, uint64_t value);

  Rope copy(uint64_t offset, uint64_t size) const;
  // The whole file. A splice also replaces the patches under it.
  Rope spliced(std::vector<Splice> splices) const;

 private:
  Bytes file_;
  std::map<uint64_t, std::string> patches_;
};

}  // namespace cubinet::formats
