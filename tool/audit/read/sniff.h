// Tells formats apart by their first bytes. Names are never consulted.
#pragma once

#include <cstddef>
#include <string_view>

#include "formats/bytes.h"

namespace cubinet::audit {

enum class Format {
  // Device code, or files that hold it.
  elf,
  cubin,
  fatbin,
  ptx,
  tile_ir,
  bundle,
  // Archives.
  ar,
  tar,  // and cpio: read from start to end
  zip,  // and 7-Zip: read from a directory at the end
  gzip,
  compressed,
  // Formats that can hold device code where we cannot see it.
  windows,
  bitcode,
  sealed,
  other,
};

Format sniff(formats::Bytes head);
// What a `sealed` file is: `a squashfs image`.
std::string_view sealed_format_name(formats::Bytes head);

// Where the next fatbin, ELF file or bundle may start, at or after `from`; or npos.
size_t find_signature(std::string_view bytes, size_t from = 0);

}  // namespace cubinet::audit
