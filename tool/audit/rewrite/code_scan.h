// Finds the addresses that a linked file's instructions form, where no relocation is left to tell.
//
// This is no disassembler. It looks for the few ways in which compilers take the address of data.
// A false find only keeps a fatbin from moving or shrinking, so it errs on that side.
#pragma once

#include "audit/rewrite/host_file.h"

namespace cubinet::audit {

struct CodeAddress {
  enum class Certainty {
    sure,      // chance would hardly give such an instruction
    possible,  // believable only if it is exactly the address of something
    page,      // only the address's page of 4 KiB is known
  };

  uint64_t instruction;
  uint64_t address;
  Certainty certainty;
};

// For x86-64 and aarch64.
void scan_code(const HostFile& host, const formats::ElfSection& section,
               const std::function<void(const CodeAddress&)>& visit);

}  // namespace cubinet::audit
