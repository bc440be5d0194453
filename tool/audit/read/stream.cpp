#include "audit/read/stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "util/interrupt.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr uint64_t sweep_interval = uint64_t{4} << 20;
constexpr size_t largest_in_memory = size_t{16} << 20;

bool is_all_zero(std::string_view bytes) {
  return bytes[0] == '\0' && bytes.substr(1) == bytes.substr(0, bytes.size() - 1);
}

}  // namespace

void ExpansionBudget::require(uint64_t bytes) const {
  if (bytes > limit_ || spent_ > limit_ - bytes)
    throw LimitExceeded(Limit::expansion,
                        "it expands to more than the limit of " + format_bytes(limit_.load()));
}

void ExpansionBudget::spend(uint64_t bytes) {
  require(bytes);
  spent_ += bytes;
}

void PageSweeper::reach(uint64_t offset) {
  offset = std::min(offset, contents_.bytes.size());
  released_ = std::min(released_, offset);
  if (offset < released_ + sweep_interval) return;
  throw_if_interrupted();
  release_up_to(offset);
}

void PageSweeper::release_up_to(uint64_t offset) {
  contents_.part(contents_.bytes.view().substr(released_, offset - released_)).release();
  released_ = std::min(offset, contents_.bytes.size());
}

void sweep_for(Contents contents, std::string_view needle,
               const std::function<void(size_t)>& visit) {
  PageSweeper sweeper(contents);
  for (size_t at = 0; at < contents.bytes.size(); sweeper.reach(at += sweep_interval))
    for_each_match(contents.bytes.view(), at, at + sweep_interval, needle, visit);
}

std::string_view ByteStream::peek() {
  if (ahead_) return *ahead_;
  throw_if_interrupted();
  size_t size = std::exchange(unread_, 0);
  failed_ = true;  // until the loop is through
  while (!ended_ && size < chunk_size) {
    const size_t count = fill(buffer_.get() + size, chunk_size - size);
    ended_ = count == 0;
    size += count;
  }
  failed_ = false;
  return ahead_.emplace(buffer_.get(), size);
}

std::string_view ByteStream::next() {
  const std::string_view chunk = peek();
  ahead_.reset();
  return chunk;
}

void ByteStream::unread(std::string_view tail) {
  std::string_view::traits_type::move(buffer_.get(), tail.data(), tail.size());
  unread_ = tail.size();
}

void ByteStream::drain() {
  while (!next().empty()) {
  }
}

Spool::Spool(ByteStream& stream, std::string start) : memory_(std::move(start)) {
  while (memory_.size() < largest_in_memory && !stream.peek().empty()) memory_ += stream.next();
  if (stream.peek().empty()) return;

  // The mapping outlasts the folder, so nothing is left behind however the process ends.
  const TemporaryDirectory folder;
  const fs::path path = folder / "member";
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  bool fine = file && write_all(file.get(), memory_);
  memory_ = std::string();
  for (std::string_view chunk; fine && !(chunk = stream.next()).empty();) {
    fine = is_all_zero(chunk) ? lseek(file.get(), static_cast<off_t>(chunk.size()), SEEK_CUR) >= 0
                              : write_all(file.get(), chunk);
  }
  if (!fine || ftruncate(file.get(), lseek(file.get(), 0, SEEK_CUR)) != 0)
    throw_write_error(path, errno);
  file_.emplace(path);
}

}  // namespace cubinet::audit
