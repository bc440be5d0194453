// Names for files and kernels that a rebuild or a new release does not change.
// Baselines and `diff` match by them.
#pragma once

#include <string>
#include <string_view>

#include "audit/inventory.h"

namespace cubinet {

// The last part of the path without versions, Python's ABI tag or auditwheel's hash:
// `libfoo-1a2b3c4d.so.1.2` gives `libfoo.so`.
std::string stable_file_name(const FoundFile& file);

// The symbol without the parts that nvcc derives from paths, contents or the target list.
std::string stable_symbol(std::string_view symbol);

}  // namespace cubinet
