// Decodes the few machine instructions that tell a stub from real code.
//
// NVIDIA publishes no encoding. These were read from nvdisasm's output for sm_50 to
// sm_62 (64-bit instructions) and sm_70 to sm_121 (128-bit). Code for any other
// major version is `unclear`.

#include <elf.h>

#include <array>
#include <initializer_list>
#include <map>
#include <optional>
#include <unordered_map>

#include "audit/code/body.h"

namespace cubinet::audit {
namespace {

using Kind = Step::Kind;

constexpr int first_sm = 50;
constexpr int first_volta_sm = 70;
constexpr int first_hopper_sm = 90;
constexpr int first_unknown_sm = 130;
constexpr uint64_t always = 7;  // the predicate PT, not negated
constexpr uint64_t zero_register = 0xff;

constexpr uint64_t bits(uint64_t word, int first, int count) {
  return word >> first & ((uint64_t{1} << count) - 1);
}
constexpr int64_t signed_bits(uint64_t word, int first, int count) {
  return static_cast<int64_t>(word << (64 - first - count)) >> (64 - count);
}

// By the low nine bits of the opcode; the next three give the form of the operands.
constexpr std::array<Kind, 512> volta_kinds = [] {
  std::array<Kind, 512> kinds{};
  for (size_t opcode = 0; opcode < kinds.size(); ++opcode)
    kinds[opcode] = opcode < 0x140 ? Kind::unclear : Kind::effect;
  const auto set = [&](Kind kind, std::initializer_list<size_t> opcodes) {
    for (const size_t opcode : opcodes) kinds[opcode] = kind;
  };
  for (size_t control = 0x140; control < 0x160; ++control) kinds[control] = Kind::opaque;
  // MOV P2R R2P CS2R SEL ISETP IADD3 LEA LOP3 PRMT SHF PLOP3 IMAD IMAD.WIDE HFMA2 IADD VIADD
  set(Kind::inert, {0x002, 0x003, 0x004, 0x005, 0x007, 0x00c, 0x010, 0x011, 0x012, 0x016, 0x019,
                    0x01c, 0x024, 0x025, 0x031, 0x035, 0x036});
  // UMOV USEL UISETP UIADD3 ULEA ULOP3 UIADD3.64 USHF UIMAD ULDC R2UR
  set(Kind::inert, {0x082, 0x087, 0x08c, 0x090, 0x091, 0x092, 0x097, 0x099, 0x0a4, 0x0b9, 0x0ca});
  // PREEXIT ACQBULK F2F NOP S2R BAR BSYNC BSSY YIELD LEPC BMOV BMOV
  set(Kind::inert,
      {0x02d, 0x02e, 0x110, 0x118, 0x119, 0x11d, 0x141, 0x145, 0x146, 0x14e, 0x155, 0x156});
  // LD LDG LDC LDL STL SHFL MEMBAR ERRBAR LDCU R2UR S2UR
  set(Kind::inert, {0x180, 0x181, 0x182, 0x183, 0x187, 0x189, 0x192, 0x1ab, 0x1ac, 0x1c2, 0x1c3});
  // STG STS ATOM ATOMS RED ATOMG UTMASTG. A generic ST may be to the stack.
  set(Kind::store, {0x186, 0x188, 0x18a, 0x18c, 0x18e, 0x1a8, 0x1b5});
  set(Kind::effect, {0x044, 0x15d});  // STSM NANOSLEEP
  set(Kind::exit, {0x14d});
  set(Kind::leave, {0x150});
  return kinds;
}();

struct MaxwellOpcode {
  uint16_t mask;  // of the top 16 bits
  uint16_t value;
  Kind kind;
};

constexpr MaxwellOpcode maxwell_opcodes[] = {
    {0xeff8, 0x4c98, Kind::inert},  // MOV
    {0xfff0, 0x0100, Kind::inert},  // MOV32I
    {0xeff8, 0x4c10, Kind::inert},  // IADD
    {0xfe00, 0x1c00, Kind::inert},  // IADD32I
    {0xeff8, 0x4c40, Kind::inert},  // LOP
    {0xeff0, 0x4b60, Kind::inert},  // ISETP
    {0xeff8, 0x4ca8, Kind::inert},  // F2F
    {0xeff8, 0x4ce0, Kind::inert},  // I2I
    {0xfff8, 0x50b0, Kind::inert},  // NOP
    {0xfff8, 0xf0c8, Kind::inert},  // S2R
    {0xfff8, 0xf0a8, Kind::inert},  // BAR
    {0xfff8, 0xef90, Kind::inert},  // LDC
    {0xfff8, 0xef98, Kind::inert},  // MEMBAR
    {0xfff8, 0xeed0, Kind::inert},  // LDG
    {0xfff8, 0xef40, Kind::inert},  // LDL
    {0xfff8, 0xef50, Kind::inert},  // STL
    {0xfff8, 0xeed8, Kind::store},  // STG
    {0xfff8, 0xef58, Kind::store},  // STS
    {0xfff8, 0xebf8, Kind::store},  // RED
    {0xfe00, 0xec00, Kind::store},  // ATOMS, ATOM
    {0xfe00, 0xe200, Kind::opaque},
};

// The constant that this instruction puts in its register, if it is of that sort.
std::optional<uint64_t> loaded_constant(uint64_t low, uint64_t high) {
  const bool from_zero = bits(low, 24, 8) == zero_register;
  switch (bits(low, 0, 16)) {
    case 0x7802:  // MOV R, constant
      return bits(low, 32, 32);
    case 0x7424:  // IMAD.MOV R, RZ, RZ, constant
    case 0x7431:  // HFMA2 R, -RZ, RZ, constant
    case 0x7435:
      if (from_zero && bits(high, 0, 8) == zero_register) return bits(low, 32, 32);
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

// The nearest earlier instruction that names the register as its result. Some that
// have no result match too, which costs an answer but never gives a wrong one.
std::optional<uint64_t> last_write(formats::Bytes code, uint64_t before, uint64_t target_register) {
  constexpr uint64_t reach = 128 * 16;
  for (uint64_t at = before; at >= 16 && before - at < reach;) {
    at -= 16;
    const uint64_t low = code.u64(at);
    const uint64_t opcode = bits(low, 0, 9);
    if (opcode == 0x143 || opcode == 0x144 || opcode == 0x147) break;  // CALL, BRA
    const bool is_uniform = (opcode & 0x1c0) == 0x080 || opcode == 0x1ac || opcode == 0x1c3;
    const bool has_no_result = opcode == 0x187 || opcode == 0x118 || opcode == 0x00c;
    if (!is_uniform && !has_no_result && bits(low, 16, 8) == target_register) return at;
  }
  return std::nullopt;
}

// A function is a section of the cubin.
class SassProgram : public Program {
 public:
  explicit SassProgram(const formats::Cubin& cubin)
      : cubin_(cubin),
        sm_(cubin.target().sm),
        instruction_size_(sm_ < first_volta_sm ? 8 : 16),
        addresses_(cubin.elf().find_section(".nv.constant4")) {
    for (const formats::ElfSection& section : cubin.elf().sections())
      if (section.type == SHT_REL || section.type == SHT_RELA)
        unread_relocations_.emplace(section.info, &section);
  }

  Body body_of(const formats::KernelCode& kernel) {
    if (sm_ < first_sm || sm_ >= first_unknown_sm) return Body::unclear;
    const auto start = static_cast<int64_t>(cubin_.symbols()[kernel.symbol_index].value);
    return classify(*this, address_at(index_of(*kernel.section), start));
  }

  Step step(Address address) override {
    const formats::Bytes code = cubin_.elf().sections()[address.function].bytes;
    if (!code.has(uint64_t{address.instruction} * instruction_size_, instruction_size_)) return {};
    return sm_ < first_volta_sm ? maxwell_step(address, code) : volta_step(address, code);
  }

 private:
  uint32_t index_of(const formats::ElfSection& section) const {
    return static_cast<uint32_t>(&section - cubin_.elf().sections().data());
  }

  Address address_at(uint32_t function, int64_t offset) const {
    const bool valid = offset >= 0 && offset <= INT32_MAX && offset % instruction_size_ == 0;
    return {function, valid ? static_cast<uint32_t>(offset / instruction_size_) : INT32_MAX};
  }

  Step maxwell_step(Address address, formats::Bytes code) {
    if (address.instruction % 4 == 0) return {Kind::inert};  // schedules the next three
    const uint64_t at = uint64_t{address.instruction} * 8;
    const uint64_t word = code.u64(at);
    const bool conditional = bits(word, 16, 4) != always || bits(word, 0, 5) != 0xf;
    const auto relative = [&](Kind kind, bool is_conditional) {
      if (bits(word, 5, 1) != 0) return Step();  // the target is in constant memory
      const int64_t offset = static_cast<int64_t>(at) + 8 + signed_bits(word, 20, 24);
      return Step{kind, is_conditional, address_at(address.function, offset)};
    };

    const uint64_t opcode = bits(word, 48, 16);
    switch (opcode & 0xfff8) {
      case 0xe220:  // JCAL
        return relocated_call(cubin_.elf().sections()[address.function], at);
      case 0xe240:  // BRA
        return relative(Kind::branch, conditional);
      case 0xe260:  // CAL
        return relative(Kind::call, false);
      case 0xe290:  // SSY names the address where a later SYNC goes on
        return relative(Kind::branch, true);
      case 0xf0f8:
        return {Kind::rejoin, conditional};
      case 0xe300:
        return {Kind::exit, conditional};
      case 0xe320:
        return {Kind::leave, conditional};
      case 0xe3a0:  // BPT
        return {bits(word, 6, 3) == 3 ? Kind::trap : Kind::opaque};
      default:
        for (const MaxwellOpcode& known : maxwell_opcodes)
          if ((opcode & known.mask) == known.value) return {known.kind};
        return {opcode < 0x8000 ? Kind::unclear : Kind::effect};
    }
  }

  Step volta_step(Address address, formats::Bytes code) {
    const uint64_t at = uint64_t{address.instruction} * 16;
    const uint64_t low = code.u64(at);
    const Kind kind = volta_kinds[bits(low, 0, 9)];
    if (kind <= Kind::store) return {kind};

    const uint64_t high = code.u64(at + 8);
    const bool guarded = bits(low, 12, 4) != always;
    // Control instructions take a second predicate as an operand.
    const bool conditional = guarded || bits(high, 23, 4) != always;
    const int64_t words = sm_ < first_hopper_sm ? signed_bits(low, 34, 30)
                                                : signed_bits(low, 34, 30) * 256 +
                                                      static_cast<int64_t>(bits(low, 16, 8));
    const Address target = address_at(address.function, static_cast<int64_t>(at) + 16 + words * 4);

    Step call;
    switch (bits(low, 0, 12)) {
      case 0x947:  // BRA; bits 32 and 33 make it depend on convergence
        return {Kind::branch, conditional || bits(low, 32, 2) != 0, target};
      case 0x547:  // BRA.U
        return {Kind::branch, true, target};
      case 0x944:  // CALL.REL
        return {Kind::call, conditional, target};
      case 0x948:  // WARPSYNC with a constant mask
        return {Kind::inert};
      case 0x95c:  // BPT
        return {bits(high, 20, 3) == 3 ? Kind::trap : Kind::opaque, guarded};
      case 0x943:  // CALL.ABS address
        call = relocated_call(cubin_.elf().sections()[address.function], at);
        break;
      case 0x343:  // CALL.ABS register
        call = call_through_constant(address, code);
        break;
      default:
        return {kind, conditional};
    }
    call.conditional = conditional;
    return call;
  }

  // From sm_80 on: `MOV Ra, offset`, `LDC.64 Rb, c[0x4][Ra]`, `CALL.ABS Rb`.
  Step call_through_constant(Address address, formats::Bytes code) {
    const uint64_t at = uint64_t{address.instruction} * 16;
    const auto load_at = last_write(code, at, bits(code.u64(at), 24, 8));
    if (!load_at || !addresses_) return {Kind::effect};
    const uint64_t load = code.u64(*load_at);
    if (bits(load, 0, 16) != 0x7b82 || bits(load, 54, 5) != 4) return {Kind::effect};

    std::optional<uint64_t> base = 0;
    if (bits(load, 24, 8) != zero_register) {
      const auto base_at = last_write(code, *load_at, bits(load, 24, 8));
      base = base_at ? loaded_constant(code.u64(*base_at), code.u64(*base_at + 8)) : std::nullopt;
    }
    return base ? relocated_call(*addresses_, *base + bits(load, 38, 16)) : Step{Kind::effect};
  }

  // A call of the symbol whose address the loader writes at that offset.
  Step relocated_call(const formats::ElfSection& section, uint64_t offset) {
    auto& by_offset = relocations_[index_of(section)];
    while (const auto table = unread_relocations_.extract(index_of(section)))
      for (const formats::ElfRelocation& relocation : formats::read_relocations(*table.mapped()))
        by_offset.emplace(relocation.offset, relocation);

    const auto found = by_offset.find(offset);
    if (found == by_offset.end() || found->second.symbol >= cubin_.symbols().size())
      return {Kind::effect};
    const formats::ElfSymbol& callee = cubin_.symbols()[found->second.symbol];
    if (!callee.section) return {external_call(callee.name)};
    if (callee.type != STT_FUNC || found->second.addend != 0) return {Kind::effect};
    return {Kind::call, false,
            address_at(index_of(*callee.section), static_cast<int64_t>(callee.value))};
  }

  const formats::Cubin& cubin_;
  const int sm_;
  const uint32_t instruction_size_;
  const formats::ElfSection* addresses_;  // constant bank 4
  std::multimap<uint32_t, const formats::ElfSection*> unread_relocations_;
  std::unordered_map<uint32_t, std::unordered_map<uint64_t, formats::ElfRelocation>> relocations_;
};

}  // namespace

void classify_kernels(const formats::Cubin& cubin, const KernelVisitor& visit) {
  SassProgram program(cubin);
  for (const formats::KernelCode& kernel : cubin.kernel_code())
    visit(kernel.symbol, program.body_of(kernel), kernel.section->size);
}

}  // namespace cubinet::audit
