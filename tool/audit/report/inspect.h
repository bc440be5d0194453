// Says what is inside: a one-screen summary, with modules and kernels on request.
#pragma once

#include <string>
#include <vector>

#include "audit/read/inventory.h"
#include "util/json.h"

namespace cubinet::audit {

struct InspectOptions {
  bool modules = false;
  bool kernels = false;  // this and `largest` need Detail::resources
  size_t largest = 0;
  std::string match;  // keeps the kernels whose name or symbol has this in it
};

// A kernel, with its copies in every image of every module of one file.
struct KernelTotal {
  const FoundFile* file = nullptr;
  std::string_view symbol;
  size_t copies = 0;
  uint64_t size = 0;
};

std::vector<KernelTotal> largest_kernels(const Inventory& inventory, const InspectOptions& options);
bool is_wanted(std::string_view symbol, const InspectOptions& options);

// Flaws, inputs without code, and files whose device code nears the link limit.
std::vector<Diagnostic> inspect_diagnostics(const Inventory& inventory);

std::string inspect_text(const Inventory& inventory, const InspectOptions& options, bool colour);
Json inspect_json(const Inventory& inventory, const InspectOptions& options);

}  // namespace cubinet::audit
