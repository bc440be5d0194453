// Finds the modules in one file, from headers alone: nothing is expanded, but for a compact
// bundle, whose headers are inside its frames.
//
// `.nv_fatbin` must hold fatbins and nothing else. Every other section is searched,
// since libraries that load kernels by hand keep them in ordinary data, PTX as plain text.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "audit/read/inventory.h"
#include "audit/read/sniff.h"
#include "audit/read/stream.h"
#include "formats/fatbin.h"

namespace cubinet::audit {

// A module with the bytes behind it, which last only while its file is open.
struct LocatedModule {
  FoundModule found;
  std::vector<formats::FatbinEntry> entries;  // one for each image; made up for a bare image
  std::vector<formats::Bytes> fatbins;  // one; or one for each image of a bundle; none if bare
  const MappedFile* mapped = nullptr;
  Contents host;  // the ELF file whose host code registers it, if any
};

struct LocatedFile {
  FoundFile found;  // without its modules
  std::vector<LocatedModule> modules;
  std::vector<std::string> manifests;  // the JSON of its bundles
  Contents shared_library;             // the whole file, if it is one
  bool reads_host_needs = false;
  bool registers_tile_code = false;
  bool lacks_fatbins = false;  // that it registers, as when `__nv_relfatbin` has been stripped
  bool has_device_link = false;
  std::list<Spool> expansions;  // the fatbins of its compact bundles

  void add_flaw(Code code, const std::string& clause);
};

Code code_of(const formats::FormatError& error);
FoundImage image_of(const formats::FatbinEntry& entry);

// Appends to `file`. `member` names an object of a static archive. Throws FormatError.
void locate_modules(Contents contents, Format format, LocatedFile& file, ExpansionBudget& budget,
                    const std::string& member = {});

}  // namespace cubinet::audit
