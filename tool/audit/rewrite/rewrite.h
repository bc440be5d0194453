// Fits the device code of one binary to a fleet. This is the way in to the rewriter.
#pragma once

#include "audit/read/stream.h"
#include "audit/rewrite/elf_writer.h"
#include "audit/rewrite/fitting.h"

namespace cubinet::audit {

enum class Method {
  unchanged,
  shrunk,
  zeroed,    // nothing has moved, and the file has its old size
  repacked,  // new cubins have taken the place of what was dropped
  grown,
};
std::string_view to_string(Method method);

struct Rewrite {
  formats::Rope bytes;  // points into the input
  Method method = Method::unchanged;
  std::string reason;  // why it was zeroed, or why some fatbins were left whole, as a clause
  Tally tally;
  uint64_t zeroed = 0;  // freed bytes that are still in the file
  // Where the blobs' order has changed: each one's new place in it.
  std::vector<size_t> new_order;
};

// Takes an ELF file, a static archive, a fatbin or a bundle. Throws UnknownFormat for anything
// else, FormatError for damage, and Immovable if new cubins do not fit and the file cannot grow.
Rewrite rewrite(Contents input, const Fitting& fitting);

}  // namespace cubinet::audit
