#include "audit/rewrite/code_scan.h"

#include <elf.h>

#include <array>

namespace cubinet::audit {
namespace {

using Certainty = CodeAddress::Certainty;
using Visitor = std::function<void(const CodeAddress&)>;

// Where `_GLOBAL_OFFSET_TABLE_` may be, depending on the linker.
std::vector<uint64_t> offset_tables(const formats::Elf& elf) {
  std::vector<uint64_t> addresses;
  for (const char* name : {".got.plt", ".got"})
    if (const formats::ElfSection* section = elf.find_section(name))
      addresses.push_back(section->address);
  return addresses;
}

// Instructions have no alignment, so every byte is tried as the start of a 32-bit operand.
void scan_x86(const HostFile& host, const formats::ElfSection& section, const Visitor& visit) {
  const formats::Bytes code = section.bytes;
  const bool has_fixed_address = host.elf().type() == ET_EXEC;
  const uint64_t end = host.sections().back().end();
  const std::vector<uint64_t> tables = offset_tables(host.elf());
  PageSweeper sweeper(host.contents().part(code));
  uint32_t before = 0;  // the last four bytes, with the latest lowest
  for (uint64_t at = 0; code.has(at, 4); before = before << 8 | code.u8(at++)) {
    if (at % (1 << 16) == 0) sweeper.reach(at);
    const uint64_t here = section.address + at;
    const uint32_t operand = code.u32(at);
    const uint64_t relative = here + 4 + static_cast<int32_t>(operand);
    if ((before & 0xfbffc7) == 0x488d05) {  // lea REGISTER, [rip + operand]
      // Those three bytes turn up by chance in large libraries, and a fatbin's parts are aligned.
      if (relative % 8 == 0) visit({here, relative, Certainty::sure});
    } else if ((before & 0xffc7) == 0x8b05) {  // mov, of a header's first or second word
      visit({here, relative, Certainty::possible});
      visit({here, relative - 8, Certainty::possible});
    } else if ((before & 0xfef8) == 0x48b8 && code.has(at, 8)) {  // movabs, in large code models
      for (const uint64_t table : tables) visit({here, table + code.u64(at), Certainty::possible});
      if (has_fixed_address) visit({here, code.u64(at), Certainty::possible});
    } else if (has_fixed_address && operand < end && operand % 8 == 0) {
      visit({here, operand, Certainty::possible});
    }
  }
}

int64_t page_or_byte_offset(uint32_t instruction) {
  const int64_t high = static_cast<int32_t>(instruction << 8) >> 13;
  return high * 4 + ((instruction >> 29) & 3);
}

// `adrp` puts a page in a register, and a later `add` or load supplies the last 12 bits.
void scan_aarch64(const HostFile& host, const formats::ElfSection& section, const Visitor& visit) {
  constexpr uint64_t page_size = 4096;
  std::array<std::optional<uint64_t>, 32> pages;  // by register
  PageSweeper sweeper(host.contents().part(section.bytes));
  for (uint64_t at = 0; section.bytes.has(at, 4); sweeper.reach(at += 4)) {
    const uint64_t here = section.address + at;
    const uint32_t instruction = section.bytes.u32(at);
    const uint32_t low_bits = (instruction >> 10) % page_size;
    const std::optional<uint64_t> base = pages[(instruction >> 5) % 32];
    std::optional<uint64_t>& result = pages[instruction % 32];

    if ((instruction & 0x9f000000) == 0x90000000) {  // adrp
      result = here / page_size * page_size + page_or_byte_offset(instruction) * page_size;
      visit({here, *result, Certainty::page});
      continue;
    }
    if ((instruction & 0x9f000000) == 0x10000000)  // adr
      visit({here, here + page_or_byte_offset(instruction), Certainty::possible});
    if (base && (instruction & 0xffc00000) == 0x91000000)  // add
      visit({here, *base + low_bits, Certainty::sure});
    if (base && (instruction & 0x3fc00000) == 0x39400000)  // ldr
      visit({here, *base + (low_bits << (instruction >> 30)), Certainty::sure});

    const bool is_branch = (instruction & 0x1c000000) == 0x14000000;
    const bool is_store = (instruction & 0x0a400000) == 0x08000000;
    if (!is_branch && !is_store) result.reset();
  }
}

}  // namespace

void scan_code(const HostFile& host, const formats::ElfSection& section, const Visitor& visit) {
  (host.elf().machine() == EM_X86_64 ? scan_x86 : scan_aarch64)(host, section, visit);
}

}  // namespace cubinet::audit
