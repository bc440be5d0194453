// What the notes of `cubinet_target` change in an audit.
//
// A gap that a note declares counts against no pool. In return nothing is guessed about planned
// code: any other gap or stub in it is an accident. A note that cannot be read, or tied to its
// fatbin, excuses nothing.
#pragma once

#include <vector>

#include "audit/judge/verdict.h"

namespace cubinet::audit {

// Whether the module has a note, or may be the device link of objects that have one.
bool is_planned(const FoundModule& module, const FoundFile& file);

// The device link, if it was made for other GPUs and so has none of its planned inputs' kernels.
// One for the right GPU may have none too: nvlink drops the kernels that no host code launches.
const FoundModule* find_emptied_link(const FoundFile& file, const Device& device);

// Drops the kernels that a device link lacks on purpose, and lets no other stub be guarded.
void apply_declarations(const FoundFile& file, int sm, std::vector<Choice>& choices);

}  // namespace cubinet::audit
