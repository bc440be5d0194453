// Tells formats apart by their first bytes. Names are never consulted.
//
// A new kind of archive or compression is one row of `signatures` in sniff.cpp. The row says how
// to recognise it, how it is read, and which of libarchive's readers does that.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "formats/bytes.h"

struct archive;  // NOLINT(readability-identifier-naming): libarchive's

namespace cubinet::audit {

enum class Format {
  // Device code, or files that hold it.
  elf,
  cubin,
  fatbin,
  ptx,
  tile_ir,
  bundle,
  windows,
  // Archives.
  ar,
  sequential_archive,  // tar and cpio: read from start to end
  indexed_archive,     // zip and 7-Zip: read from a directory at the end
  gzip,
  compressed,  // any other filter around one stream
  // Formats that can hold device code where we cannot see it.
  bitcode,
  unsupported_archive,
  other,
};

Format sniff(formats::Bytes head);
// Of a whole file, as a stream's first chunk would show it.
Format format_of(formats::Bytes file);
// What such a file is: `a squashfs image`.
std::string_view unsupported_archive_name(formats::Bytes head);

// One of libarchive's `archive_read_support_` functions.
using ArchiveReader = int (*)(archive*);
std::vector<ArchiveReader> archive_readers_for(Format format);

// Where the next fatbin, ELF file or bundle may start, at or after `from`; or npos.
size_t find_embedded_code(std::string_view bytes, size_t from = 0);

}  // namespace cubinet::audit
