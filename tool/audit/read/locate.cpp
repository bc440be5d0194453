#include "audit/read/locate.h"

#include <elf.h>

#include <algorithm>

#include "audit/codes.h"
#include "audit/read/bundles.h"
#include "audit/read/host_needs.h"
#include "audit/read/note_targets.h"
#include "formats/cubin.h"
#include "formats/elf_dynamic.h"
#include "formats/ptx.h"
#include "formats/tile_ir.h"
#include "util/text.h"

namespace cubinet::audit {
namespace {

constexpr size_t npos = std::string_view::npos;

std::string machine_name(uint16_t machine) {
  if (machine == EM_X86_64) return "x86-64";
  if (machine == EM_AARCH64) return "aarch64";
  return machine == EM_PPC64 ? "ppc64le" : fmt::format("machine {}", machine);
}

// A signature in ordinary data may be a constant of code that reads fatbins.
bool is_followed_by_an_entry(formats::Bytes bytes) {
  return bytes.holds("\1\1", formats::fatbin_header_size + 2) && bytes.u64(8) != 0 &&
         bytes.u8(formats::fatbin_header_size + 1) < 0x10;
}

std::string machine_name(const formats::Pe& pe) {
  if (pe.machine() == formats::Pe::x86_64) return "x86-64";
  if (pe.machine() == formats::Pe::arm64) return "aarch64";
  return pe.machine() == formats::Pe::x86 ? "x86" : fmt::format("machine {}", pe.machine());
}

void refuse_if_it_registers_kernels(formats::Bytes names) {
  if (contains(names.view(), "__cudaRegister"))
    throw formats::UnknownFormat(
        "its fatbins are inside the host compiler's link-time code until it is linked");
}

// Each wrapper that host code registers points to a fatbin.
size_t count_wrappers(formats::Bytes section, std::optional<uint32_t> version = std::nullopt) {
  constexpr uint32_t magic = 0x466243b1;
  size_t count = 0;
  for (uint64_t at = 0; section.has(at, 8); at += 8)
    if (section.u32(at) == magic && section.u32(at + 4) == version.value_or(section.u32(at + 4)))
      ++count;
  return count;
}

std::vector<formats::ElfNote> notes_beside_ours(const formats::Elf& elf) {
  std::vector<formats::ElfNote> notes;
  const auto add_notes = [&](formats::Bytes bytes, uint64_t alignment) {
    if (contains(bytes.view(), bundle_format::note_owner))
      std::ranges::copy(formats::read_notes(bytes, alignment), std::back_inserter(notes));
  };
  for (const formats::ElfSection& section : elf.sections())
    if (section.type == SHT_NOTE) add_notes(section.bytes, section.alignment);
  if (elf.sections().empty())
    for (const formats::ElfSegment& segment : elf.segments())
      if (segment.type == PT_NOTE) add_notes(segment.bytes, segment.alignment);
  return notes;
}

class Locator {
 public:
  Locator(Contents whole, LocatedFile& file, ExpansionBudget& budget, const std::string& member)
      : whole_(whole), file_(file), budget_(budget), member_(member) {}

  std::vector<LocatedModule> take() { return std::move(modules_); }

  void read_elf() {
    const formats::Elf elf(whole_.bytes);
    const bool linked = elf.type() != ET_REL;
    file_.found.machine = machine_name(elf.machine());
    if (member_.empty()) file_.found.kind = linked ? FileKind::program : FileKind::object;
    if (member_.empty() && elf.type() == ET_DYN) file_.shared_library = whole_;

    uint64_t bytes_in_sections = 0;
    for (const formats::ElfSection& section : elf.sections()) {
      bytes_in_sections += section.bytes.size();
      if (bytes_in_sections > whole_.bytes.size())
        throw formats::FormatError("its sections overlap");
    }
    const std::vector<formats::ElfNote> notes = notes_beside_ours(elf);
    bundles_ = find_embedded_bundles(elf, notes);
    for (const formats::ElfSection& section : elf.sections()) read_section(section, linked);
    section_ = {};
    if (elf.sections().empty())
      search(whole_.bytes.from(1), Holds::host_data);
    else
      read_appended(whole_.bytes.from(elf.extent()));
    check_complete(elf);
    if (linked) read_host_needs(elf);
    attach_declarations(elf, notes, modules_);
    for (const EmbeddedBundle& bundle : bundles_) {
      if (bundle.frames)
        add_compact(BundleView(bundle.head.bytes, bundle.frames->view()), bundle.section);
      else
        adopt_embedded_bundle(bundle.head, modules_, file_);
    }
  }

  void read_pe() {
    if (!formats::is_pe(whole_.bytes))
      throw formats::UnknownFormat("it starts as a Windows binary does, but has no PE header");
    const formats::Pe pe(whole_.bytes);
    file_.found.kind = FileKind::program;
    file_.found.machine = machine_name(pe);
    file_.found.host.is_windows = true;
    for (const formats::PeSection& section : pe.sections()) {
      section_ = section.name;
      link_input_ = section.name == "__nv_rel";
      if (link_input_ || section.name == ".nv_fatb")
        read_fatbins(section.bytes);
      else
        search(section.bytes, section.executable ? Holds::anything : Holds::host_data);
    }
    section_ = {};
    link_input_ = false;
    // Each of pip's launchers ends in a small zip archive, with its script.
    constexpr uint64_t largest_script = 1 << 16;
    if (const formats::Bytes rest = whole_.bytes.from(pe.extent()); rest.size() > largest_script)
      read_appended(rest);
    read_host_needs(pe);
  }

  void read_fatbins(formats::Bytes bytes) {
    PageSweeper sweeper(whole_.part(bytes));
    padding_ += bytes.size();
    for (size_t at = 0; (at = bytes.view().find_first_not_of('\0', at)) != npos;) {
      const uint64_t size = add_fatbin(bytes.from(at));
      padding_ -= size;
      sweeper.reach(at += size);
    }
  }

  // Elsewhere, text that looks like PTX is a source file's example, and names prove nothing.
  enum class Holds { anything, host_data };

  void search(formats::Bytes bytes, Holds holds = Holds::anything) {
    constexpr size_t window = size_t{1} << 20;
    PageSweeper sweeper(whole_.part(bytes));
    for (size_t at = 0; at < bytes.size(); sweeper.reach(at)) {
      const size_t end = at + window + formats::fatbin_signature.size();
      const size_t found = find_embedded_code(bytes.view().substr(0, end), at);
      if (holds == Holds::host_data) read_strings(bytes.view(), at, std::min(found, at + window));
      at = found == npos ? at + window : found + add_embedded(bytes.from(found));
    }
  }

  void add_bare(formats::Bytes bytes, const ImageTraits& traits) {
    add({.known_kind = true,
         .traits = traits,
         .bytes = bytes,
         .stored = bytes,
         .expanded_size = bytes.size()},
        add_module(bytes));
  }

 private:
  void read_strings(std::string_view data, size_t from, size_t to) {
    constexpr std::string_view directive = ".version ";
    if (file_.reads_host_needs) host_needs_.read_data(data, from, to);
    for_each_match(data, from, to, directive, [&](size_t at) {
      if (const std::string_view text = formats::ptx_module_at(data, at); !text.empty())
        add_bare(text, formats::read_ptx_traits(text));
    });
  }

  // A bad dynamic section is no concern of ours in a file that has nothing to do with CUDA.
  template <typename Binary>
  void read_host_needs(const Binary& binary) try {
    if (file_.reads_host_needs)
      file_.found.host = host_needs_.finish(binary, file_.found.base_name());
    else if constexpr (std::same_as<Binary, formats::Elf>)
      file_.found.host.soname = formats::read_dynamic_section(binary).soname;
  } catch (const formats::FormatError&) {
    if (!modules_.empty()) throw;
  }

  void read_section(const formats::ElfSection& section, bool linked) {
    section_ = section.name;
    link_input_ = linked && section.name == "__nv_relfatbin";
    if (section.name == ".nv_fatbin" || section.name == "__nv_relfatbin") {
      const size_t first = modules_.size();
      read_fatbins(section.bytes);
      for (size_t i = first; i < modules_.size(); ++i) modules_[i].host = whole_;
    } else if (section.type == SHT_PROGBITS && !section.name.starts_with(".debug")) {
      const bool is_data = (section.flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
      search(section.bytes, is_data ? Holds::host_data : Holds::anything);
    }
    link_input_ = false;
  }

  // A packager may have added a payload, as in an AppImage or a self-extracting zip.
  void read_appended(formats::Bytes bytes) {
    const Format format = format_of(bytes);
    const bool is_packed = format == Format::indexed_archive || format == Format::gzip ||
                           format == Format::compressed || format == Format::unsupported_archive;
    if (is_packed)
      file_.add_flaw(code::unknown_format,
                     "an archive is appended to it, which this release cannot open there");
    else
      search(bytes);
  }

  void check_complete(const formats::Elf& elf) {
    size_t registered = 0;
    for (const formats::ElfSection& section : elf.sections()) {
      const bool is_for_tiles = section.name == ".nvFatBinSegmentAlt";
      file_.registers_tile_code |= is_for_tiles;
      if (is_for_tiles || section.name == ".nvFatBinSegment")
        registered += count_wrappers(section.bytes);
      constexpr uint32_t device_linked = 2;
      if (section.name == ".nvFatBinSegment" && count_wrappers(section.bytes, device_linked) != 0)
        file_.has_device_link = true;
      if (modules_.empty() && section.name.starts_with(".gnu.lto_.symtab"))
        refuse_if_it_registers_kernels(section.bytes);
    }
    file_.lacks_fatbins |= registered > modules_.size();
    // Fewer fatbins alone may mean that `__nv_relfatbin` was stripped, which is harmless.
    const bool has_hole = padding_ >= formats::fatbin_header_size || modules_.empty();
    if (registered > modules_.size() && has_hole)
      throw formats::FormatError(fmt::format("its host code registers {}, and it holds {}",
                                             count_of(registered, "fatbin"), modules_.size()));
  }

  void add_compact(const BundleView& bundle, std::string_view section) {
    for (LocatedModule& module : locate_compact(bundle, whole_, file_, budget_)) {
      module.found.section = section;
      module.found.member = member_;
      modules_.push_back(std::move(module));
    }
  }

  // Returns how far to move on.
  uint64_t add_embedded(formats::Bytes bytes) {
    // A frame can hold a signature among its literals.
    for (const EmbeddedBundle& bundle : bundles_)
      if (bundle.frames && bundle.frames->offset_of(bytes) < bundle.frames->size())
        return bundle.frames->size() - bundle.frames->offset_of(bytes);
    if (const std::optional<BundleView> bundle = compact_bundle_at(bytes)) {
      add_compact(*bundle, section_);
      return bundle->head().bytes.size() + bundle->payload().size();
    }
    if (formats::is_fatbin(bytes)) return is_followed_by_an_entry(bytes) ? add_fatbin(bytes) : 1;
    if (!formats::is_cubin(bytes)) return 1;
    try {
      const formats::Cubin cubin(bytes);
      add_bare(bytes.slice(0, cubin.elf().extent()), cubin.traits());
      return cubin.elf().extent();
    } catch (const formats::FormatError& error) {
      // With no table, it is only a header that some tool fills in.
      if (bytes.has(0, sizeof(Elf64_Ehdr)) && bytes.u64(40) != 0)
        file_.add_flaw(code::unknown_format,
                       fmt::format("what looks like a cubin at offset {} cannot be read: {}",
                                   whole_.bytes.offset_of(bytes), error.what()));
      return 1;
    }
  }

  uint64_t add_fatbin(formats::Bytes bytes) {
    const formats::Fatbin fatbin = formats::read_fatbin(bytes);
    LocatedModule& module = add_module(fatbin.bytes);
    module.fatbins = {fatbin.bytes};
    for (const formats::FatbinEntry& entry : fatbin.entries) add(entry, module);
    return fatbin.bytes.size();
  }

  LocatedModule& add_module(formats::Bytes bytes) {
    modules_.push_back({.found = {.section = std::string(section_),
                                  .member = member_,
                                  .offset = whole_.bytes.offset_of(bytes),
                                  .link_input = link_input_},
                        .mapped = whole_.mapped});
    return modules_.back();
  }

  static void add(const formats::FatbinEntry& entry, LocatedModule& module) {
    if (module.found.name.empty()) module.found.name = trim(entry.identifier);
    module.entries.push_back(entry);
    module.found.images.push_back(image_of(entry));
  }

  Contents whole_;
  LocatedFile& file_;
  ExpansionBudget& budget_;
  const std::string& member_;
  std::vector<EmbeddedBundle> bundles_;
  HostNeedsReader host_needs_;
  std::string_view section_;
  bool link_input_ = false;
  uint64_t padding_ = 0;  // zeros between fatbins
  std::vector<LocatedModule> modules_;
};

}  // namespace

void LocatedFile::add_flaw(Code code, const std::string& clause) {
  constexpr size_t enough = 5;
  if (std::ranges::count(found.flaws, code, &Flaw::code) < static_cast<ptrdiff_t>(enough) &&
      std::ranges::count(found.flaws, clause, &Flaw::clause) == 0)
    found.flaws.push_back({code, clause});
}

Code code_of(const formats::FormatError& error) {
  return dynamic_cast<const formats::UnknownFormat*>(&error) ? code::unknown_format
                                                             : code::damaged_input;
}

FoundImage image_of(const formats::FatbinEntry& entry) {
  return {.known_kind = entry.known_kind,
          .kind_number = entry.kind_number,
          .traits = entry.traits,
          .stored_with_others = entry.part.has_value(),
          .yields = entry.yields,
          .stored_size = entry.stored_size(),
          .expanded_size = entry.expanded_size};
}

void locate_modules(Contents contents, Format format, LocatedFile& file, ExpansionBudget& budget,
                    const std::string& member) try {
  const formats::Bytes bytes = contents.bytes;
  Locator locator(contents, file, budget, member);
  switch (format) {
    case Format::elf:
      locator.read_elf();
      break;
    case Format::fatbin:
      file.found.kind = FileKind::fatbin;
      locator.read_fatbins(bytes);
      break;
    case Format::cubin:
      file.found.kind = FileKind::cubin;
      locator.add_bare(bytes, formats::Cubin(bytes).traits());
      break;
    case Format::ptx:
      file.found.kind = FileKind::ptx;
      locator.add_bare(bytes, formats::read_ptx_traits(bytes.view()));
      break;
    case Format::tile_ir:
      file.found.kind = FileKind::tile_ir;
      locator.add_bare(bytes, formats::read_tile_ir_traits(bytes));
      break;
    case Format::bundle:
      file.found.kind = FileKind::bundle;
      locate_bundle(contents, file, budget);
      break;
    case Format::windows:
      locator.read_pe();
      break;
    case Format::unsupported_archive:
      throw formats::UnknownFormat(
          fmt::format("it is {}, which this release cannot open", unsupported_archive_name(bytes)));
    case Format::bitcode:
      refuse_if_it_registers_kernels(bytes);
      break;
    default:
      locator.search(bytes);
  }
  std::ranges::move(locator.take(), std::back_inserter(file.modules));
} catch (const BundleError& error) {
  if (error.kind() == BundleError::Kind::newer_format)
    throw formats::UnknownFormat(fmt::format("{}; {}", error.what(), error.remedy()));
  throw formats::FormatError(error.what());
}

}  // namespace cubinet::audit
