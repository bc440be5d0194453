// Writes an ELF file with its device code laid out anew. `file` has the other changes to it.
#pragma once

#include "audit/rewrite/layout.h"

namespace cubinet::audit {

// The file is sound, but this cannot be done to it. what() is a clause about it.
class Immovable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// For lay_out_in_place(): every address and offset stays.
formats::Rope write_in_place(const HostFile& host, const Layout& layout,
                             const formats::PatchedFile& file);

// For lay_out_closely().
formats::Rope write_object(const HostFile& host, const Layout& layout, formats::PatchedFile file);
// Gives the appended parts their addresses. Throws Immovable.
formats::Rope write_linked(const HostFile& host, Layout& layout, formats::PatchedFile file);

}  // namespace cubinet::audit
