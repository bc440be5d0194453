// Finds what refers to a file's blobs: relocations, symbols, notes, data and instructions.
#pragma once

#include "audit/rewrite/host_file.h"

namespace cubinet::audit {

struct FoundReferences {
  std::vector<Reference> references;
  std::string obstacle;  // why there may be others, as a clause
};

// Needs only the file's sections, blobs and notes. Throws FormatError.
FoundReferences find_references(const HostFile& host);

}  // namespace cubinet::audit
