// The two ways that a file's contents are held: whole, or passing by once.
//
// Inputs run to tens of gigabytes, so neither keeps more in memory than is in use.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>

#include "formats/bytes.h"
#include "util/files.h"

namespace cubinet::audit {

enum class Limit { nesting, expansion, stream_length };

// what() is a clause about the input.
class LimitExceeded : public std::runtime_error {
 public:
  LimitExceeded(Limit limit, const std::string& clause) : runtime_error(clause), limit_(limit) {}

  Limit limit() const { return limit_; }

 private:
  Limit limit_;
};

// The bytes that one input may expand to. Safe from any thread. Throws LimitExceeded.
class ExpansionBudget {
 public:
  explicit ExpansionBudget(uint64_t limit) : limit_(limit) {}

  void require(uint64_t bytes) const;
  void spend(uint64_t bytes);
  void raise(uint64_t bytes) { limit_ += bytes; }

 private:
  std::atomic<uint64_t> limit_;
  std::atomic<uint64_t> spent_ = 0;
};

struct Contents {
  formats::Bytes bytes;
  const MappedFile* mapped = nullptr;  // the file that they are part of

  static Contents of(const MappedFile& file) { return {file.bytes(), &file}; }
  Contents part(formats::Bytes slice) const { return {slice, mapped}; }
  // Takes the pages out of this process's memory; they come back if read again.
  void release() const {
    if (mapped != nullptr && !bytes.empty()) mapped->release(bytes.view());
  }
};

// Releases the pages behind a reader that mostly moves forward.
class PageSweeper : NonCopyable {
 public:
  explicit PageSweeper(Contents contents) : contents_(contents) {}
  ~PageSweeper() { release_up_to(contents_.bytes.size()); }

  void reach(uint64_t offset);

 private:
  void release_up_to(uint64_t offset);

  Contents contents_;
  uint64_t released_ = 0;
};

// Visits each place where the needle starts, and releases the pages behind.
void sweep_for(Contents contents, std::string_view needle,
               const std::function<void(size_t)>& visit);

class ByteStream {
 public:
  static constexpr size_t chunk_size = size_t{64} * 1024;

  virtual ~ByteStream() = default;

  // The next chunk, which is whole unless it is the last, and empty at the end.
  // It lasts until the next call. Throws FormatError.
  std::string_view next();
  // The same, without moving on.
  std::string_view peek();
  // Takes back the end of the chunk that next() gave last, to start the next one.
  void unread(std::string_view tail);
  // Reads to the end, where formats keep their checksums.
  void drain();
  // Whether an exception has come from this stream, rather than from what it holds.
  bool failed() const { return failed_; }

 protected:
  // Returns zero only at the end.
  virtual size_t fill(char* buffer, size_t size) = 0;

 private:
  std::unique_ptr<char[]> buffer_ = std::make_unique_for_overwrite<char[]>(chunk_size);
  std::optional<std::string_view> ahead_;
  size_t unread_ = 0;
  bool ended_ = false;
  bool failed_ = false;
};

// For a source that needs no more than a `fill`.
class FunctionStream : public ByteStream {
 public:
  explicit FunctionStream(std::function<size_t(char*, size_t)> source)
      : source_(std::move(source)) {}

 protected:
  size_t fill(char* buffer, size_t size) override { return source_(buffer, size); }

 private:
  std::function<size_t(char*, size_t)> source_;
};

// The rest of a stream, after `start`: in memory if it is small, or else in a temporary file.
class Spool {
 public:
  explicit Spool(ByteStream& stream, std::string start = {});

  Contents contents() const { return file_ ? Contents::of(*file_) : Contents{memory_}; }

 private:
  std::string memory_;
  std::optional<MappedFile> file_;
};

}  // namespace cubinet::audit
