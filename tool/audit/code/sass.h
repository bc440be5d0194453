// Decodes the few machine instructions that tell a stub from real code.
//
// NVIDIA publishes no encoding. These were read from nvdisasm's output for sm_50 to
// sm_62 (64-bit instructions) and sm_70 to sm_121 (128-bit). Code for any other
// major version is `unclear`.
#pragma once

#include <map>
#include <unordered_map>

#include "audit/code/body.h"
#include "formats/cubin.h"

namespace cubinet::audit {

// A function is a section of the cubin.
class SassProgram : public Program {
 public:
  explicit SassProgram(const formats::Cubin& cubin);

  Body body_of(const formats::KernelCode& kernel);
  Step step(Address address) override;

 private:
  Step maxwell_step(Address address, formats::Bytes code);
  Step volta_step(Address address, formats::Bytes code);
  Step call_through_constant(Address address, formats::Bytes code);
  // A call of the symbol whose address the loader writes at that offset.
  Step relocated_call(const formats::ElfSection& section, uint64_t offset);
  Address address_at(uint32_t function, int64_t offset) const;
  uint32_t index_of(const formats::ElfSection& section) const;

  const formats::Cubin& cubin_;
  const int sm_;
  const uint32_t instruction_size_;
  const formats::ElfSection* addresses_;  // constant bank 4
  std::multimap<uint32_t, const formats::ElfSection*> unread_relocations_;
  std::unordered_map<uint32_t, std::unordered_map<uint64_t, formats::ElfRelocation>> relocations_;
};

}  // namespace cubinet::audit
