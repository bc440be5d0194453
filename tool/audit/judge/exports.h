// Finds kernels that several shared libraries export with different target lists.
//
// A kernel's host side is an ordinary symbol. The dynamic linker binds every use to the
// library loaded first, so a launch can get that library's images rather than its own.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "audit/read/inventory.h"

namespace cubinet::audit {

struct ExportConflict {
  std::vector<const FoundFile*> files;
  std::vector<std::vector<std::string>> targets;  // in each file, for the first kernel
  std::vector<std::string_view> symbols;
};

// One for each set of files.
std::vector<ExportConflict> find_export_conflicts(const Inventory& inventory);
Diagnostic diagnose(const ExportConflict& conflict);

}  // namespace cubinet::audit
