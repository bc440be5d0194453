#include "formats/cubin.h"

#include <elf.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "core/gpu.h"
#include "formats/demangle.h"
#include "util/text.h"

namespace cubinet::formats {
namespace {

constexpr uint8_t entry_point_mark = 0x10;  // in st_other
constexpr uint8_t cuda_object_type = 13;    // a variable in relocatable code
constexpr uint64_t reserved_shared_memory = 1024;

enum class Attribute : uint8_t {
  max_threads = 0x05,
  arch_specific = 0x09,  // in `.nv.compat`
  required_block = 0x10,
  frame_size = 0x11,
  least_stack = 0x12,
  parameter = 0x17,
  registers = 0x2f,
  cluster = 0x3d,
  large_parameter = 0x45,
  blocks_are_clusters = 0x5b,
};

struct Record {
  Attribute attribute;
  Bytes value;
};

// The format of `.nv.info` and `.nv.compat`.
std::vector<Record> read_records(const ElfSection* section) {
  constexpr uint8_t sized_format = 4;
  std::vector<Record> records;
  for (Bytes rest = section ? section->bytes : Bytes(); !rest.empty();) {
    const bool sized = rest.u8(0) == sized_format;
    const Bytes value = sized ? rest.slice(4, rest.u16(2), "a kernel attribute") : rest.slice(2, 2);
    records.push_back({Attribute{rest.u8(1)}, value});
    rest = rest.from(sized ? 4 + value.size() : 4);
  }
  return records;
}

Extent read_extent(Bytes value) { return {value.u32(0), value.u32(4), value.u32(8)}; }

void read_own_attributes(const ElfSection* section, Kernel& kernel) {
  std::map<uint16_t, Parameter> parameters;
  for (const auto& [attribute, value] : read_records(section)) {
    if (attribute == Attribute::parameter)
      parameters[value.u16(4)] = {value.u16(6), value.u32(8) >> 18};
    else if (attribute == Attribute::large_parameter)
      parameters[value.u16(4)] = {value.u16(6), value.u16(8)};
    else if (attribute == Attribute::max_threads)
      kernel.max_threads = static_cast<uint32_t>(volume(read_extent(value)));
    else if (attribute == Attribute::required_block)
      kernel.required_block = read_extent(value);
    else if (attribute == Attribute::cluster)
      kernel.required_cluster = read_extent(value);
    else if (attribute == Attribute::blocks_are_clusters)
      kernel.grid_counts_clusters = true;
  }
  for (const auto& [ordinal, parameter] : parameters) kernel.parameters.push_back(parameter);
}

void read_shared_attributes(const ElfSection* section,
                            const std::unordered_map<uint32_t, Kernel*>& by_symbol_index) {
  for (const auto& [attribute, value] : read_records(section)) {
    const bool is_stack = attribute == Attribute::frame_size || attribute == Attribute::least_stack;
    if (!is_stack && attribute != Attribute::registers) continue;
    const auto found = by_symbol_index.find(value.u32(0));
    // All ones stands for a stack that recursion leaves unbounded.
    if (found == by_symbol_index.end() || value.u32(4) == UINT32_MAX) continue;
    Kernel& kernel = *found->second;
    if (is_stack)
      kernel.stack = std::max(kernel.stack, value.u32(4));
    else
      kernel.registers = value.u32(4);
  }
}

bool is_users_variable(const ElfSymbol& symbol) {
  if ((symbol.type != STT_OBJECT && symbol.type != cuda_object_type) || !symbol.section)
    return false;
  const std::string_view section = symbol.section->name;
  if (section != ".nv.global" && section != ".nv.global.init" && section != ".nv.constant3")
    return false;
  return !symbol.name.empty() && !symbol.name.starts_with('$') &&
         !symbol.name.starts_with("__unnamed_");
}

Version toolkit_from_number(uint32_t number) {
  if (number < 20 || number > 999) return {};
  return {static_cast<int>(number / 10), static_cast<int>(number % 10)};
}

}  // namespace

bool is_cubin(Bytes bytes) {
  return is_elf64(bytes) && bytes.has(18, 2) && bytes.u16(18) == EM_CUDA;
}

Cubin::Cubin(Bytes bytes) : elf_(bytes), symbols_(elf_.symbols(SHT_SYMTAB)) {
  if (elf_.machine() != EM_CUDA) throw FormatError("an image is an ELF file but no cubin");
  if (elf_.abi_version() > 8)
    throw UnknownFormat(
        fmt::format("a cubin has ELF ABI {}, and this release reads up to 8", elf_.abi_version()));
  if (elf_.sections().empty()) throw FormatError("a cubin has no sections");
}

Bytes Cubin::note(std::string_view section) const {
  const ElfSection* found = elf_.find_section(section);
  const std::vector<ElfNote> notes = read_notes(found ? found->bytes : Bytes());
  return notes.empty() ? Bytes() : notes.front().descriptor;
}

Suffix Cubin::suffix() const {
  if (elf_.abi_version() < 8) return (elf_.flags() & 0x800) != 0 ? Suffix::arch : Suffix::none;
  if ((elf_.flags() & 0x8) != 0) return Suffix::arch;
  for (const auto& [attribute, value] : read_records(elf_.find_section(".nv.compat")))
    if (attribute == Attribute::arch_specific && value.u8(0) == 1) return Suffix::arch;
  // A family has no flag, but ptxas and nvlink record their arguments.
  const std::string option = fmt::format("-arch sm_{}f", elf_.flags() >> 8 & 0xff);
  return contains(note(".note.nv.tkinfo").view(), option) ? Suffix::family : Suffix::none;
}

Target Cubin::target() const {
  const uint32_t sm = (elf_.abi_version() < 8 ? elf_.flags() : elf_.flags() >> 8) & 0xff;
  // The flag that means `a` from sm_90 on meant something else before.
  const int number = static_cast<int>(sm);
  return {ImageKind::cubin, number, suffix_exists(number, Suffix::arch) ? suffix() : Suffix::none};
}

int Cubin::source_sm() const {
  if (elf_.abi_version() < 8) return static_cast<int>(elf_.flags() >> 16 & 0xff);
  const Bytes info =
      note(elf_.find_section(".note.nv.cuinfo") ? ".note.nv.cuinfo" : ".note.nv.cuver");
  return info.empty() ? 0 : info.u16(2);
}

Version Cubin::toolkit() const {
  if (elf_.abi_version() < 8) return toolkit_from_number(elf_.version());
  if (const Bytes info = note(".note.nv.cuinfo"); !info.empty())
    return toolkit_from_number(info.u16(4));
  const Bytes tool = note(".note.nv.tkinfo");
  return tool.empty() ? Version() : toolkit_from_number(tool.u32(0));
}

ImageTraits Cubin::traits() const {
  constexpr std::string_view tile_mark = "___NV_TILE_LAUNCH_META_DATA___";
  return {.target = target(),
          .toolkit = toolkit(),
          .tile_cubin = std::ranges::count(symbols_, tile_mark, &ElfSymbol::name) != 0};
}

bool Cubin::relocatable() const { return elf_.type() == ET_REL; }

std::vector<KernelCode> Cubin::kernel_code() const {
  std::vector<KernelCode> kernels;
  for (uint32_t i = 0; i < symbols_.size(); ++i) {
    const ElfSymbol& symbol = symbols_[i];
    if (symbol.type == STT_FUNC && (symbol.other & entry_point_mark) != 0 && symbol.section)
      kernels.push_back({symbol.name, i, symbol.section});
  }
  std::ranges::sort(kernels, {}, &KernelCode::symbol);
  return kernels;
}

std::vector<Kernel> Cubin::kernels() const {
  std::unordered_map<std::string_view, const ElfSection*> sections;
  for (const ElfSection& section : elf_.sections()) sections.emplace(section.name, &section);
  const auto find = [&](const std::string& name) {
    const auto found = sections.find(name);
    return found == sections.end() ? nullptr : found->second;
  };
  const bool reserves = target().sm >= 90 && !relocatable();

  const std::vector<KernelCode> codes = kernel_code();
  std::vector<Kernel> kernels(codes.size());
  std::unordered_map<uint32_t, Kernel*> by_symbol_index;
  for (size_t i = 0; i < codes.size(); ++i) {
    Kernel& kernel = kernels[i];
    kernel.symbol = codes[i].symbol;
    kernel.name = qualified_name(kernel.symbol);
    kernel.registers = codes[i].section->info >> 24;  // where old toolkits kept it
    read_own_attributes(find(".nv.info." + kernel.symbol), kernel);
    if (const ElfSection* shared = find(".nv.shared." + kernel.symbol)) {
      const bool reserved = reserves && shared->size >= reserved_shared_memory;
      kernel.shared_memory =
          static_cast<uint32_t>(shared->size - (reserved ? reserved_shared_memory : 0));
    }
    by_symbol_index[codes[i].symbol_index] = &kernel;
  }
  read_shared_attributes(find(".nv.info"), by_symbol_index);
  return kernels;
}

std::vector<Variable> Cubin::variables() const {
  std::vector<Variable> variables;
  for (const ElfSymbol& symbol : symbols_)
    if (is_users_variable(symbol))
      variables.push_back({std::string(symbol.name), demangle(symbol.name), symbol.size});
  std::ranges::sort(variables, {}, &Variable::symbol);
  return variables;
}

}  // namespace cubinet::formats
