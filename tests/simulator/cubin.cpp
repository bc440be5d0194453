#include "cubin.h"

#include <elf.h>

#include <algorithm>

#include "bytes.h"

namespace cubinet::sim {
namespace {

constexpr unsigned kernel_flag = 0x10;  // in st_other
constexpr unsigned managed_flag = 0x4;
constexpr std::size_t note_descriptor = 24;

enum Attribute : std::uint8_t {
  launch_bounds = 0x05,
  arch_specific = 0x09,  // in .nv.compat
  required_block = 0x10,
  frame_size = 0x11,
  parameter = 0x17,
  parameter_bytes = 0x19,
  register_count = 0x2f,
  required_cluster = 0x3d,
  explicit_cluster = 0x3e,
  large_parameter = 0x45,
  blocks_are_clusters = 0x5b,
};

struct Record {
  std::uint8_t attribute;
  std::uint16_t value;
  std::string_view data;
};

std::vector<Record> records(std::string_view section) {
  std::vector<Record> all;
  for (std::size_t next = 0; next < section.size(); next += 4 + all.back().data.size()) {
    const bool has_data = read<std::uint8_t>(section, next) == 4;
    const auto value = read<std::uint16_t>(section, next + 2);
    all.push_back({read<std::uint8_t>(section, next + 1), value,
                   slice(section, next + 4, has_data ? value : 0)});
  }
  return all;
}

std::string string_at(std::string_view table, std::size_t offset) {
  return std::string(slice(table, offset, table.find('\0', offset) - offset));
}

class Elf {
 public:
  explicit Elf(std::string_view bytes) : bytes_(bytes), header_(read<Elf64_Ehdr>(bytes, 0)) {
    require(bytes.starts_with(ELFMAG) && header_.e_ident[EI_CLASS] == ELFCLASS64 &&
                header_.e_machine == EM_CUDA && header_.e_type == ET_EXEC,
            CUDA_ERROR_INVALID_IMAGE);
    const std::string_view names = contents(section(header_.e_shstrndx));
    for (unsigned i = 0; i < header_.e_shnum; ++i)
      by_name_[string_at(names, section(i).sh_name)] = section(i);
  }

  const Elf64_Ehdr& header() const { return header_; }

  Elf64_Shdr section(unsigned index) const {
    require(index < header_.e_shnum, CUDA_ERROR_INVALID_IMAGE);
    return read<Elf64_Shdr>(bytes_, header_.e_shoff + index * sizeof(Elf64_Shdr));
  }

  /// A missing section reads as an empty one.
  Elf64_Shdr section(const std::string& name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? Elf64_Shdr{} : found->second;
  }

  std::string_view contents(const Elf64_Shdr& section) const {
    return section.sh_type == SHT_NOBITS ? "" : slice(bytes_, section.sh_offset, section.sh_size);
  }

  std::string_view contents(const std::string& name) const { return contents(section(name)); }

 private:
  std::string_view bytes_;
  Elf64_Ehdr header_;
  std::map<std::string, Elf64_Shdr> by_name_;
};

Cubin read_identity(const Elf& elf) {
  const auto flags = static_cast<int>(elf.header().e_flags);
  if (elf.header().e_ident[EI_ABIVERSION] <= 7) {
    return {.target = {true, flags & 0xff, (flags & 0x800) != 0 ? Target::specific : Target::plain},
            .source_sm = (flags >> 16) & 0xff,
            .toolkit = static_cast<int>(elf.header().e_version)};
  }

  Cubin cubin{.target = {true, (flags >> 8) & 0xff}};
  const std::string_view tool_note = elf.contents(".note.nv.tkinfo");
  if (const std::string_view note = elf.contents(".note.nv.cuinfo"); note.empty()) {
    cubin.source_sm = cubin.target.sm;
    cubin.toolkit = read<int>(tool_note, note_descriptor);
    if ((flags & 0x8) != 0) cubin.target.suffix = Target::specific;
  } else {
    cubin.source_sm = read<std::uint16_t>(note, note_descriptor + 2);
    cubin.toolkit = read<int>(note, note_descriptor + 4);
    for (const Record& record : records(elf.contents(".nv.compat")))
      if (record.attribute == arch_specific && record.value == 1)
        cubin.target.suffix = Target::specific;
  }
  // Only the assembler's recorded arguments tell a family cubin from a plain one.
  if (tool_note.find("-arch " + cubin.target.name() + "f") != std::string_view::npos)
    cubin.target.suffix = Target::family;
  return cubin;
}

void add_parameter(KernelCode& kernel, const Record& record) {
  const std::size_t ordinal = read<std::uint16_t>(record.data, 4);
  const auto packed = read<std::uint32_t>(record.data, 8);
  kernel.parameters.resize(std::max(kernel.parameters.size(), ordinal + 1));
  kernel.parameters[ordinal] = {read<std::uint16_t>(record.data, 6),
                                record.attribute == parameter ? packed >> 18 : packed & 0xffff};
}

KernelCode read_kernel(const Elf& elf, const std::string& name, std::uint32_t symbol, int sm) {
  KernelCode kernel;
  for (const Record& record : records(elf.contents(".nv.info." + name))) {
    const auto attribute = record.attribute;
    if (attribute == parameter || attribute == large_parameter) add_parameter(kernel, record);
    if (attribute == parameter_bytes) kernel.parameter_bytes = record.value;
    if (attribute == launch_bounds) kernel.launch_bounds = read<Dim3>(record.data, 0);
    if (attribute == required_block) kernel.required_block = read<Dim3>(record.data, 0);
    if (attribute == required_cluster) kernel.required_cluster = read<Dim3>(record.data, 0);
    if (attribute == explicit_cluster) kernel.explicit_cluster = true;
    if (attribute == blocks_are_clusters) kernel.blocks_are_clusters = true;
  }
  for (const auto [offset, size] : kernel.parameters)
    require(offset + size <= kernel.parameter_bytes, CUDA_ERROR_INVALID_IMAGE);

  for (const Record& record : records(elf.contents(".nv.info"))) {
    if (record.attribute != register_count && record.attribute != frame_size) continue;
    if (read<std::uint32_t>(record.data, 0) != symbol) continue;
    (record.attribute == register_count ? kernel.registers : kernel.frame_bytes) =
        read<std::uint16_t>(record.data, 4);
  }

  kernel.static_shared_memory = static_cast<int>(elf.section(".nv.shared." + name).sh_size);
  if (sm >= 90 && kernel.static_shared_memory >= reserved_shared_memory)
    kernel.static_shared_memory -= reserved_shared_memory;
  return kernel;
}

bool is_variable(const Elf& elf, const Elf64_Sym& symbol) {
  if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF) return false;
  const auto holds_symbol = [&](const char* name) {
    return elf.section(name).sh_name == elf.section(symbol.st_shndx).sh_name;
  };
  return holds_symbol(".nv.global") || holds_symbol(".nv.global.init") ||
         holds_symbol(".nv.constant3");
}

Variable read_variable(const Elf& elf, const Elf64_Sym& symbol) {
  Variable variable{.size = symbol.st_size, .managed = (symbol.st_other & managed_flag) != 0};
  if (const auto values = elf.contents(elf.section(symbol.st_shndx)); !values.empty())
    variable.initial_value = slice(values, symbol.st_value, symbol.st_size);
  return variable;
}

}  // namespace

std::size_t cubin_size(const char* image) {
  const auto header = read<Elf64_Ehdr>({image, sizeof(Elf64_Ehdr)}, 0);
  require(header.e_machine == EM_CUDA, CUDA_ERROR_INVALID_IMAGE);
  return std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                  header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
}

Cubin read_cubin(std::string_view bytes) {
  const Elf elf(bytes);
  Cubin cubin = read_identity(elf);
  cubin.constant_bytes = elf.section(".nv.constant3").sh_size;
  const std::string_view symbols = elf.contents(".symtab");
  for (std::uint32_t i = 0; i < symbols.size() / sizeof(Elf64_Sym); ++i) {
    const auto symbol = read<Elf64_Sym>(symbols, i * sizeof(Elf64_Sym));
    const std::string name = string_at(elf.contents(".strtab"), symbol.st_name);
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & kernel_flag) != 0)
      cubin.kernels[name] = read_kernel(elf, name, i, cubin.target.sm);
    else if (is_variable(elf, symbol))
      cubin.variables[name] = read_variable(elf, symbol);
  }
  return cubin;
}

}  // namespace cubinet::sim
