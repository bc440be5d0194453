// The libraries that their packages are known to work without. No binary shows that, so this is a
// table of names. A policy file can add to it.
#pragma once

#include <string_view>

#include "audit/read/inventory.h"

namespace cubinet::audit {

struct OptionalLibrary {
  std::string_view purpose;  // `structured sparsity`
  std::string_view globs;    // for a name or a path, with spaces between them
  // Its package uses it on every GPU that it has code for, and so cannot do without it there.
  bool is_chosen_by_gpu = false;
};

// Null if it is not in the table.
const OptionalLibrary* find_optional_library(const FoundFile& file);

}  // namespace cubinet::audit
