#include "audit/rewrite/references.h"

#include <elf.h>

#include <algorithm>
#include <set>

#include "audit/rewrite/code_scan.h"

namespace cubinet::audit {
namespace {

using Kind = Reference::Kind;
using Table = Reference::Origin::Table;

// A wrapper has a 32-bit magic number and a version before its pointer.
constexpr std::string_view wrapper_magic = "\xb1\x43\x62\x46";
constexpr uint64_t pointer_in_wrapper = 8;
// Older C libraries' <elf.h> lack it.
constexpr uint32_t packed_relocations = 19;

class ReferenceFinder {
 public:
  explicit ReferenceFinder(const HostFile& host)
      : host_(host),
        elf_(host.elf()),
        file_(elf_.bytes()),
        is_x86_(elf_.machine() == EM_X86_64),
        symbols_(elf_.symbols(host.is_linked() ? SHT_DYNSYM : SHT_SYMTAB)) {
    for (size_t blob = 0; blob < host.blobs().size(); ++blob)
      if (host.blobs()[blob].is_bundle) add_head(blob);
  }

  FoundReferences run() {
    if (!is_x86_ && elf_.machine() != EM_AARCH64)
      return {.obstacle = "it is for neither x86-64 nor aarch64"};
    for (const formats::ElfSection& section : elf_.sections()) {
      if (host_.is_linked())
        read_linked(section);
      else if (section.type == SHT_RELA)
        read_static_relocations(section);
    }
    for (size_t i = 0; i < symbols_.size(); ++i)
      if (symbols_[i].binding != STB_LOCAL && host_.code_section(symbols_[i].section) != nullptr)
        add({Kind::exported, {Table::symbols, i}}, address_of(symbols_[i]));
    if (host_.is_linked()) read_notes();
    return {std::move(references_),
            has_read_every_wrapper() ? "" : "its relocations are of an unknown kind"};
  }

 private:
  void add_head(size_t blob) {
    const formats::Bytes head = head_of(host_.blobs()[blob]);
    for (const formats::ElfSection& section : elf_.sections())
      if (host_.is_linked() && section.bytes.offset_of(head) < section.bytes.size())
        heads_[section.address + section.bytes.offset_of(head)] = blob;
  }

  uint64_t address_of(const formats::ElfSymbol& symbol) const {
    return symbol.value + (host_.is_linked() ? 0 : host_.offset_of(symbol.section->bytes));
  }

  bool is_start(uint64_t address) const {
    const auto blob = host_.blob_before(address);
    return (blob && host_.blobs()[*blob].address == address) || heads_.contains(address);
  }

  // Null unless the address is of a blob.
  Reference* add(Reference reference, uint64_t address) {
    if (const auto head = heads_.find(address); head != heads_.end()) {
      reference.blob = head->second;
      reference.to_head = true;
    } else {
      const auto blob = host_.blob_before(address);
      if (!blob) return nullptr;
      reference.blob = *blob;
      reference.offset = address - host_.blobs()[*blob].address;
      if (reference.offset >= host_.blobs()[*blob].bytes.size()) return nullptr;
    }
    return &references_.emplace_back(std::move(reference));
  }

  // It may be where the section before ends, which is not about to move.
  bool is_ambiguous(uint64_t address) const {
    const auto ends_there = [&](const formats::ElfSection& section) {
      return section.size != 0 && section.address + section.size == address;
    };
    return host_.is_linked() && std::ranges::any_of(elf_.sections(), ends_there);
  }

  // `pointer` is untracked if only its value says that it is one.
  void add_pointer(Reference pointer, uint64_t target) {
    const uint64_t site = pointer.site;
    const bool is_wrapper = file_.holds(wrapper_magic, site - pointer_in_wrapper);
    if (is_wrapper) read_wrappers_.insert(site);
    Reference* added = add(std::move(pointer), target);
    if (!added || added->kind == Kind::note) return;

    const Blob& blob = host_.blobs()[added->blob];
    if (blob.is_bundle) {
      const uint64_t size = (added->to_head ? head_of(blob) : blob.bytes).size();
      const bool has_size = file_.has(site, 16) && file_.u64(site + 8) == size;
      added->kind = has_size ? Kind::embedding : Kind::untracked;
    } else if (is_wrapper) {
      added->kind = Kind::wrapper;
    } else if (is_ambiguous(target)) {
      added->kind = Kind::untracked;
    }
  }

  // A symbol moves with its blob, and takes a pointer along only if that is to the symbol itself.
  void add_symbolic(Reference pointer, const formats::ElfSymbol& symbol, int64_t addend) {
    if (!host_.code_section(symbol.section)) {
      read_wrappers_.insert(pointer.site);
    } else if (addend == 0) {
      add_pointer(std::move(pointer), address_of(symbol));
    } else {
      read_wrappers_.insert(pointer.site);
      add({Kind::untracked, pointer.origin}, address_of(symbol));
      add({Kind::untracked, pointer.origin}, address_of(symbol) + addend);
    }
  }

  const formats::ElfSymbol& symbol_of(const formats::ElfRelocation& relocation) const {
    if (relocation.symbol >= symbols_.size())
      throw formats::FormatError("a relocation names a symbol that it does not have");
    return symbols_[relocation.symbol];
  }

  Reference::Origin next_relocation() { return {Table::relocations, relocations_++}; }

  // Of a relocation in that table.
  uint64_t addend_field(const formats::ElfSection& table, size_t index) const {
    return host_.offset_of(table.bytes) + index * sizeof(Elf64_Rela) +
           offsetof(Elf64_Rela, r_addend);
  }

  void read_static_relocations(const formats::ElfSection& table) {
    const formats::ElfSection& section = elf_.section_at(table.info);
    if ((section.flags & SHF_ALLOC) == 0 || section.bytes.empty()) return;
    const std::vector<formats::ElfRelocation> relocations = formats::read_relocations(table);
    for (size_t i = 0; i < relocations.size(); ++i) {
      const auto& [offset, number, type, addend] = relocations[i];
      const formats::ElfSymbol& symbol = symbol_of(relocations[i]);
      Reference pointer{.kind = section.type == SHT_NOTE ? Kind::note : Kind::pointer,
                        .origin = next_relocation(),
                        .site = host_.offset_of(section.bytes) + offset};
      const bool is_wide = is_x86_ ? type == R_X86_64_64 || type == R_X86_64_PC64
                                   : type == R_AARCH64_ABS64 || type == R_AARCH64_PREL64;
      const bool is_to_code = host_.code_section(symbol.section) != nullptr;
      if (is_to_code && !is_wide) {
        add_instruction(pointer.origin, symbol, addend, type);
      } else if (is_to_code && symbol.type == STT_SECTION) {
        pointer.fields = {addend_field(table, i)};
        add_pointer(std::move(pointer), address_of(symbol) + addend);
      } else {
        add_symbolic(std::move(pointer), symbol, addend);
      }
    }
  }

  // x86's offsets count from the instruction's end, which is 4 to 8 bytes after the relocation.
  void add_instruction(Reference::Origin origin, const formats::ElfSymbol& symbol, int64_t addend,
                       uint32_t type) {
    const bool is_relative = is_x86_ && type != R_X86_64_32 && type != R_X86_64_32S &&
                             type != R_X86_64_GOTOFF64 && type != R_X86_64_GOT64;
    const uint64_t address = address_of(symbol) + addend + (is_relative ? 4 : 0);
    add({Kind::untracked, origin}, address);
    for (const uint64_t later : {address + 1, address + 2, address + 4})
      if (is_relative && is_start(later)) add({Kind::untracked, origin}, later);
    if (symbol.type != STT_SECTION) add({Kind::untracked, origin}, address_of(symbol));
  }

  void read_linked(const formats::ElfSection& section) {
    if ((section.flags & SHF_ALLOC) == 0 || host_.code_section(&section) != nullptr) return;
    if (section.type == SHT_RELA) read_dynamic_relocations(section);
    if (section.type == packed_relocations) read_packed_relocations(section.bytes);
    if (section.type != SHT_PROGBITS) return;
    if (elf_.type() == ET_EXEC) read_words(section);
    if ((section.flags & SHF_EXECINSTR) == 0) return;
    scan_code(host_, section, [&](const CodeAddress& found) {
      const Reference reference{Kind::untracked, {Table::memory, found.instruction}};
      if (found.certainty == CodeAddress::Certainty::page)
        add_starts_in_page(reference, found.address);
      else if (found.certainty == CodeAddress::Certainty::sure || is_start(found.address))
        add(reference, found.address);
    });
  }

  // A page that other sections share says nothing.
  void add_starts_in_page(const Reference& reference, uint64_t page) {
    constexpr uint64_t size = 4096;
    for (auto blob = host_.blob_before(page + size - 1); blob;) {
      const uint64_t start = host_.blobs()[*blob].address;
      const CodeSection& section = host_.section_of(*blob);
      if (page < section.address || page + size > section.end()) return;
      if (start >= page) add(reference, start);
      blob = start > page ? host_.blob_before(start - 1) : std::nullopt;
    }
  }

  void read_dynamic_relocations(const formats::ElfSection& table) {
    const uint32_t relative = is_x86_ ? R_X86_64_RELATIVE : R_AARCH64_RELATIVE;
    const uint32_t got_slot = is_x86_ ? R_X86_64_GLOB_DAT : R_AARCH64_GLOB_DAT;
    const std::vector<formats::ElfRelocation> relocations = formats::read_relocations(table);
    for (size_t i = 0; i < relocations.size(); ++i) {
      const auto& [address, number, type, addend] = relocations[i];
      Reference pointer{.kind = Kind::pointer,
                        .origin = next_relocation(),
                        .site = host_.offset_at(address).value_or(0)};
      if (type == relative) {
        pointer.fields = {addend_field(table, i)};
        // Some linkers write the value in its place too.
        if (file_.has(pointer.site, 8) && std::cmp_equal(file_.u64(pointer.site), addend))
          pointer.fields.push_back(pointer.site);
        add_pointer(std::move(pointer), addend);
      } else if (number != 0) {
        const formats::ElfSymbol& symbol = symbol_of(relocations[i]);
        // A slot of the GOT is no table with sizes.
        if (type == got_slot) pointer.kind = Kind::exported;
        add_symbolic(std::move(pointer), symbol, addend);
      }
    }
  }

  // An even word is the address of a pointer. An odd one has a bit for each of the next 63 words.
  void read_packed_relocations(formats::Bytes table) {
    const auto read_pointer = [&](uint64_t address) {
      const uint64_t site = host_.offset_at(address).value_or(file_.size());
      add_pointer(
          {.kind = Kind::pointer, .origin = next_relocation(), .site = site, .fields = {site}},
          file_.slice(site, 8, "a packed relocation").u64(0));
    };
    uint64_t next = 0;
    for (uint64_t at = 0; at < table.size(); at += 8) {
      const uint64_t word = table.u64(at);
      if (word % 2 == 0) {
        read_pointer(word);
        next = word + 8;
        continue;
      }
      for (int bit = 1; bit < 64; ++bit, next += 8)
        if ((word >> bit) % 2 != 0) read_pointer(next);
    }
  }

  // In a program with a fixed address, nothing tells a pointer from a number.
  void read_words(const formats::ElfSection& section) {
    PageSweeper sweeper(host_.contents().part(section.bytes));
    const uint64_t start = host_.offset_of(section.bytes);
    for (uint64_t at = -section.address % 8; section.bytes.has(at, 8); sweeper.reach(at += 8)) {
      const uint64_t site = start + at;
      const uint64_t value = section.bytes.u64(at);
      if (is_start(value) || file_.holds(wrapper_magic, site - pointer_in_wrapper))
        add_pointer(
            {.origin = {Table::memory, section.address + at}, .site = site, .fields = {site}},
            value);
    }
  }

  void read_notes() {
    std::map<uint64_t, size_t> numbers;
    for (const formats::ElfNote& note : host_.notes())
      numbers.emplace(host_.offset_of(note.descriptor), numbers.size());
    for (const Blob& blob : host_.blobs()) {
      if (!blob.note) continue;
      const uint64_t field = host_.offset_of(*blob.note);
      add({.kind = Kind::note, .origin = {Table::notes, numbers.at(field)}, .fields = {field}},
          blob.address);
    }
  }

  bool has_read_every_wrapper() const {
    for (const formats::ElfSection& section : elf_.sections()) {
      if (!section.name.starts_with(".nvFatBinSegment")) continue;
      for (uint64_t at = 0; at < section.bytes.size(); at += 8)
        if (section.bytes.holds(wrapper_magic, at) &&
            !read_wrappers_.contains(host_.offset_of(section.bytes) + at + pointer_in_wrapper))
          return false;
    }
    return true;
  }

  const HostFile& host_;
  const formats::Elf& elf_;
  formats::Bytes file_;
  bool is_x86_;
  std::vector<formats::ElfSymbol> symbols_;
  std::map<uint64_t, size_t> heads_;  // from the address to the bundle's blob
  std::set<uint64_t> read_wrappers_;  // by the file offsets of their pointers
  uint64_t relocations_ = 0;
  std::vector<Reference> references_;
};

}  // namespace

FoundReferences find_references(const HostFile& host) { return ReferenceFinder(host).run(); }

}  // namespace cubinet::audit
