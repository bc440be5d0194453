// The whole audit, on bytes in memory: AddressSanitizer cannot see the end of a mapped file.
#pragma once

#include "audit/read/sniff.h"

namespace cubinet::fuzz {

// Locates, opens, judges and reports. Returns whether it found code, and no flaw.
bool audit(std::string_view input, audit::Format format);

}  // namespace cubinet::fuzz
