#include "audit/rewrite/layout.h"

#include <algorithm>
#include <numeric>

#include "util/append.h"

namespace cubinet::audit {
namespace {

class Packer {
 public:
  Packer(const HostFile& host, const CodeSection& code, std::span<const formats::Rope> blobs)
      : host_(host), code_(code), blobs_(blobs), all_(code.end_blob - code.first_blob) {
    std::iota(all_.begin(), all_.end(), code.first_blob);
  }

  std::optional<Part> in_place() {
    moves_ = false;
    std::optional<Part> part = pack(all_, code_.section->size);
    if (part) part->bytes.pad_to(code_.section->size);
    return part;
  }

  // An object's section can simply grow.
  std::optional<Part> closely() const {
    return pack(all_, host_.is_linked() ? code_.section->size : UINT64_MAX);
  }

  std::optional<Part> only_fixed() const { return pack(those(false), code_.section->size); }

  Part only_movable() const {
    Part part = *pack(those(true), UINT64_MAX);
    part.is_appended = true;
    return part;
  }

 private:
  bool is_movable(size_t blob) const {
    return moves_ && host_.blobs()[blob].freedom == Freedom::movable;
  }

  std::vector<size_t> those(bool movable) const {
    std::vector<size_t> chosen = all_;
    std::erase_if(chosen, [&](size_t blob) { return is_movable(blob) != movable; });
    return chosen;
  }

  std::optional<Part> pack(const std::vector<size_t>& chosen, uint64_t room) const {
    Part part{.code = &code_, .address = code_.address, .header = code_.index};
    // In an object, relocations count from the section's start, which therefore stays.
    bool may_move_start = moves_ && host_.is_linked();
    uint64_t least_size = 0;
    for (const size_t blob : chosen) {
      const Blob& old = host_.blobs()[blob];
      const uint64_t old_offset = old.address - code_.address;
      uint64_t size = blobs_[blob].size();
      if (is_movable(blob)) {
        const uint64_t bits = old_offset | code_.alignment();
        part.bytes.pad_to(
            formats::align_up(part.bytes.size(), std::max<uint64_t>(bits & -bits, 8)));
      } else {
        if (part.end() > old.address) return std::nullopt;
        if (std::exchange(may_move_start, false))
          part.address += (old.address - part.end()) / code_.alignment() * code_.alignment();
        part.bytes.pad_to(old.address - part.address);
        size = std::max(size, old.bytes.size());
      }
      if (old.needs_old_length())
        least_size = std::max(least_size, part.bytes.size() + old.bytes.size());
      part.members.push_back({blob, part.bytes.size(), size});
      part.bytes.add(blobs_[blob]).add_zeros(size - blobs_[blob].size());
    }
    part.bytes.pad_to(least_size);
    if (part.end() - code_.address > room) return std::nullopt;
    return part;
  }

  const HostFile& host_;
  const CodeSection& code_;
  std::span<const formats::Rope> blobs_;
  std::vector<size_t> all_;
  bool moves_ = true;
};

}  // namespace

std::optional<Layout> lay_out_in_place(const HostFile& host, std::span<const formats::Rope> blobs) {
  Layout layout;
  for (const CodeSection& code : host.sections()) {
    std::optional<Part> part = Packer(host, code, blobs).in_place();
    if (!part) return std::nullopt;
    layout.push_back(std::move(*part));
  }
  return layout;
}

std::optional<Layout> lay_out_closely(const HostFile& host, std::span<const formats::Rope> blobs) {
  Layout layout;
  Layout appended;
  for (const CodeSection& code : host.sections()) {
    const Packer packer(host, code, blobs);
    std::optional<Part> part = packer.closely();
    if (!part && host.is_linked()) {
      part = packer.only_fixed();
      appended.push_back(packer.only_movable());
    }
    if (!part) return std::nullopt;
    layout.push_back(std::move(*part));
  }
  append(layout, appended);
  return layout;
}

}  // namespace cubinet::audit
