// Gives the blobs their new places. They keep their order, and close up around those that are
// fixed, so that the free space gathers at the ends of the section, where it can be cut out:
//
//   before   |AAAAAAAA|BBBBBB|FFFF|CCCCCCCC|     F is fixed
//   after              |AAA|BB|FF..|CCC|
#pragma once

#include <span>

#include "audit/rewrite/host_file.h"
#include "formats/rope.h"

namespace cubinet::audit {

// What becomes of a code section. One that has outgrown its place becomes two.
struct Part {
  struct Member {
    size_t blob;
    uint64_t offset;
    uint64_t size;
  };

  const CodeSection* code = nullptr;
  bool is_appended = false;  // to a linked file, whose writer then gives it an address
  uint64_t address = 0;
  size_t header = 0;  // its row in the section table
  std::vector<Member> members;
  formats::Rope bytes;

  uint64_t end() const { return address + bytes.size(); }
};

// A part in place for each code section, in their order and perhaps empty. Appended ones follow.
using Layout = std::vector<Part>;

// These take the new bytes of each blob, and give nothing if there is no room for them.
std::optional<Layout> lay_out_in_place(const HostFile& host, std::span<const formats::Rope> blobs);
std::optional<Layout> lay_out_closely(const HostFile& host, std::span<const formats::Rope> blobs);

}  // namespace cubinet::audit
