#include "formats/rope.h"

#include <algorithm>

namespace cubinet::formats {
namespace {

[[noreturn]] void refuse_overlap() { throw FormatError("its tables and sections overlap"); }

}  // namespace

Rope& Rope::add(Piece piece) {
  size_ += piece.size;
  if (piece.size != 0) pieces_.push_back(std::move(piece));
  return *this;
}

Rope& Rope::add_view(Bytes bytes) {
  const std::string_view view = bytes.view();
  return add({view.data(), view.size(), nullptr});
}

Rope& Rope::add_copy(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return add({owner->data(), owner->size(), owner});
}

Rope& Rope::add_zeros(uint64_t count) { return add({nullptr, count, nullptr}); }

Rope& Rope::add(const Rope& other) {
  for (const Piece& piece : other.pieces_) add(piece);
  return *this;
}

void Rope::stream(const PieceSink& sink) const {
  constexpr uint64_t largest = uint64_t{1} << 20;
  static const std::string zeros(largest, '\0');
  for (const Piece& piece : pieces_)
    for (uint64_t at = 0; at < piece.size; at += largest)
      sink({piece.data ? piece.data + at : zeros.data(), std::min(largest, piece.size - at)});
}

std::string Rope::flatten() const {
  std::string bytes;
  bytes.reserve(size_);
  stream([&](std::string_view piece) { bytes += piece; });
  return bytes;
}

void PatchedFile::put(uint64_t offset, std::string bytes) {
  if (file_.slice(offset, bytes.size()).view() == bytes) return;
  const auto next = patches_.lower_bound(offset);
  if (next != patches_.end() && next->first == offset && next->second == bytes) return;
  if (next != patches_.end() && next->first < offset + bytes.size()) refuse_overlap();
  if (next != patches_.begin() && std::prev(next)->first + std::prev(next)->second.size() > offset)
    refuse_overlap();
  patches_.emplace_hint(next, offset, std::move(bytes));
}

void PatchedFile::put_u64(uint64_t offset, uint64_t value) {
  std::string bytes(sizeof value, '\0');
  store_little_endian(bytes.data(), value);
  put(offset, std::move(bytes));
}

Rope PatchedFile::copy(uint64_t offset, uint64_t size) const {
  const uint64_t end = offset + file_.slice(offset, size).size();
  auto patch = patches_.upper_bound(offset);
  if (patch != patches_.begin()) --patch;
  Rope rope;
  for (; patch != patches_.end() && patch->first < end; ++patch) {
    const uint64_t from = std::max(offset, patch->first);
    const uint64_t to = std::min(end, patch->first + patch->second.size());
    if (from >= to) continue;
    rope.add_view(file_.slice(offset, from - offset));
    rope.add_copy(patch->second.substr(from - patch->first, to - from));
    offset = to;
  }
  return rope.add_view(file_.slice(offset, end - offset));
}

Rope PatchedFile::spliced(std::vector<Splice> splices) const {
  std::ranges::stable_sort(splices, {}, &Splice::offset);
  Rope rope;
  uint64_t at = 0;
  for (const Splice& splice : splices) {
    if (splice.offset < at) refuse_overlap();
    rope.add(copy(at, splice.offset - at)).add(splice.with);
    at = splice.offset + splice.size;
  }
  return rope.add(copy(at, file_.from(at).size()));
}

}  // namespace cubinet::formats
