// What every command says about its inputs themselves: their names, flaws and lack of code.
#pragma once

#include "audit/read/inventory.h"

namespace cubinet::audit {

Diagnostic diagnose(const FoundFile& file, const Flaw& flaw);

std::optional<Diagnostic> warn_of_empty_libraries(const Inventory& inventory);
// That warning, after a note of the inputs without code.
std::vector<Diagnostic> remarks_on_inputs(const Inventory& inventory);
// Throws an Error if there is nothing to report on. One's own code must have some device code,
// or a build that has lost all its kernels would pass.
void require_cuda_code(const Inventory& inventory);

// Each file's shortest name that no other file has, for tables.
std::vector<std::string> short_names(const Inventory& inventory);

}  // namespace cubinet::audit
