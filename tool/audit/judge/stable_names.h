// Names for files and kernels that a rebuild or a new release does not change.
// Baselines and `diff` match by them.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "audit/read/inventory.h"

namespace cubinet::audit {

// The last part of the path without versions, Python's ABI tag or auditwheel's hash:
// `libfoo-1a2b3c4d.so.1.2` gives `libfoo.so`.
std::string stable_file_name(const FoundFile& file);

// For each file, the names that fit it and no other file, most stable first: `x.so`, or
// `a/x.so` if there is a `b/x.so` too. Versions appear only where nothing else differs.
using StableNames = std::unordered_map<const FoundFile*, std::vector<std::string>>;
StableNames stable_names(const Inventory& inventory);

// The symbol without the parts that nvcc derives from paths, contents or the target list.
std::string stable_symbol(std::string_view symbol);
// The same for brief_name().
std::string stable_brief_name(std::string_view symbol);

}  // namespace cubinet::audit
