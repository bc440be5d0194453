// Shrinks or grows a linked file without changing the address of any host code or data.
//
// The freed part of a code section becomes a hole in the address space. Its segment is split
// around it, and whole pages are cut from the file. Fatbins that have outgrown their place go into
// a new segment at the end.
//
//   addresses   |head|text|rodata fatbins..........|eh_frame|data|     |new|
//   file        |head|text|rodata fatbins|eh_frame|data|new|
//
// The longer segment table must stay where it is, because `strip` writes it nowhere else and older
// kernels look nowhere else. So the sections right behind it move to the new segment too, as
// patchelf would move them. Only the loader's own tables know where those are.
#include <algorithm>
#include <bit>
#include <numeric>

#include "audit/rewrite/elf_writer.h"
#include "audit/rewrite/relinker.h"
#include "util/append.h"

namespace cubinet::audit {
namespace {

struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool overlaps(Range other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
  bool includes(Range other) const { return begin <= other.begin && other.end <= end; }
};

Range in_file(const Elf64_Phdr& segment) {
  return {segment.p_offset, segment.p_offset + segment.p_filesz};
}
Range in_file(const Elf64_Shdr& section) {
  return {section.sh_offset,
          section.sh_offset + (section.sh_type == SHT_NOBITS ? 0 : section.sh_size)};
}

bool is_loaders_table(const formats::ElfSection& section) {
  constexpr uint32_t types[] = {SHT_NOTE,   SHT_HASH,       SHT_GNU_HASH,    SHT_DYNSYM,
                                SHT_STRTAB, SHT_GNU_versym, SHT_GNU_verneed, SHT_GNU_verdef};
  return section.name == ".interp" || std::ranges::count(types, section.type) != 0;
}

void require(bool holds, const char* otherwise) {
  if (!holds) throw Immovable(otherwise);
}

// Offsets are those of the input until shift_offsets().
class LinkedWriter {
 public:
  LinkedWriter(const HostFile& host, Layout& layout, formats::PatchedFile& file)
      : host_(host), layout_(layout), file_(file), old_(host.elf()), new_(old_), relinker_(host) {}

  formats::Rope write() {
    check_layout();
    free_code_sections();
    split_segments();
    make_room_for_segments();
    drop_section_table();
    shift_offsets();
    append_segment();
    relinker_.follow_blobs(layout_);
    order_sections();
    relinker_.apply(file_);
    return assemble();
  }

 private:
  void check_layout() {
    const formats::Bytes bytes = host_.elf().bytes();
    require(bytes.view().find_first_not_of('\0', host_.elf().extent()) == std::string_view::npos,
            "other data is appended to it");
    require(old_.file.e_phentsize == sizeof(Elf64_Phdr) &&
                old_.sections.size() < SHN_LORESERVE / 2 && old_.segments.size() < PN_XNUM / 2 &&
                old_.file.e_shstrndx < old_.sections.size(),
            "its tables are unusual");
    for (const Elf64_Phdr& segment : old_.segments) {
      if (segment.p_type != PT_LOAD) continue;
      require(segment.p_align <= uint64_t{1} << 30 &&
                  bytes.has(segment.p_offset, segment.p_filesz) &&
                  segment.p_filesz <= segment.p_memsz &&
                  (segment.p_vaddr | segment.p_memsz) < uint64_t{1} << 48,
              "its segments are unusual");
      page_ = std::max(page_, std::bit_ceil(segment.p_align));
      memory_end_ = std::max(memory_end_, segment.p_vaddr + segment.p_memsz);
    }
    for (const CodeSection& code : host_.sections()) {
      const Range range = in_file(old_.sections[code.index]);
      const auto overlaps = [&](const auto& other) { return in_file(other).overlaps(range); };
      require(host_.offset_at(code.address) == range.begin &&
                  host_.offset_at(code.end() - 1) == range.end - 1 &&
                  std::ranges::count_if(old_.segments, overlaps) == 1 &&
                  std::ranges::count_if(old_.sections, overlaps) == 1,
              "its fatbins are not in an ordinary segment");
    }
  }

  // Returns the zeros that stay in the file.
  uint64_t free_range(Range range) {
    if (range.size() >= page_) holes_.push_back(range);
    return range.size() % page_;
  }

  void free_code_sections() {
    for (const Part& part : layout_) {
      if (part.is_appended) continue;
      Elf64_Shdr& header = new_.sections[part.header];
      const Range old = in_file(header);
      header.sh_offset += part.address - header.sh_addr;
      header.sh_addr = part.address;
      header.sh_size = part.bytes.size();
      formats::Rope bytes;
      bytes.add_zeros(free_range({old.begin, header.sh_offset})).add(part.bytes);
      bytes.add_zeros(free_range({in_file(header).end, old.end}));
      splices_.push_back({old.begin, old.size(), std::move(bytes)});
    }
    std::ranges::sort(holes_, {}, &Range::begin);
  }

  // Between two holes, or at a segment's end, there may be nothing but padding. `strip` would
  // make such a segment unloadable.
  bool is_needed(const Elf64_Phdr& piece) const {
    const Range range = in_file(piece);
    return piece.p_memsz > piece.p_filesz || range.overlaps(segment_table(1)) ||
           std::ranges::any_of(new_.sections, [&](const Elf64_Shdr& section) {
             return in_file(section).overlaps(range);
           });
  }

  bool holds_code(const Elf64_Phdr& segment) const {
    return std::ranges::any_of(host_.sections(), [&](const CodeSection& code) {
      return in_file(old_.sections[code.index]).overlaps(in_file(segment));
    });
  }

  void split_segments() {
    new_.segments.clear();
    for (const Elf64_Phdr& whole : old_.segments) {
      Elf64_Phdr rest = whole;
      for (const Range hole : holes_) {
        if (!in_file(rest).overlaps(hole)) continue;
        Elf64_Phdr piece = rest;
        piece.p_filesz = piece.p_memsz = hole.begin - rest.p_offset;
        if (is_needed(piece)) new_.segments.push_back(piece);
        const uint64_t skipped = hole.end - rest.p_offset;
        for (uint64_t* start : {&rest.p_offset, &rest.p_vaddr, &rest.p_paddr}) *start += skipped;
        for (uint64_t* size : {&rest.p_filesz, &rest.p_memsz}) *size -= skipped;
      }
      if (!holds_code(whole) || is_needed(rest)) new_.segments.push_back(rest);
    }
  }

  Range segment_table(size_t rows) const {
    return {old_.file.e_phoff, old_.file.e_phoff + rows * sizeof(Elf64_Phdr)};
  }

  // Old releases of patchelf leave a note's segment pointing at the table that has replaced it.
  bool can_be_evicted(const Elf64_Phdr& segment) const {
    return segment.p_type != PT_LOAD &&
           !in_file(segment).overlaps(segment_table(old_.segments.size()));
  }

  // The smallest run of whole sections and segments that covers all that is in the range.
  Range occupants_of(Range range) const {
    std::vector<Range> all = transformed(old_.sections, [](auto& each) { return in_file(each); });
    for (const Elf64_Phdr& segment : old_.segments)
      if (can_be_evicted(segment)) all.push_back(in_file(segment));
    std::ranges::sort(all, {}, &Range::begin);
    Range run;
    for (const Range each : all) {
      if (!each.overlaps(range) && !each.overlaps(run)) continue;
      run = {run.size() == 0 ? each.begin : run.begin, std::max(run.end, each.end)};
    }
    return run;
  }

  void make_room_for_segments() {
    constexpr const char* no_room = "there is no room for another segment";
    const size_t rows = new_.segments.size();
    appends_ = layout_.back().is_appended || occupants_of(segment_table(rows)).size() != 0;
    table_ = segment_table(std::max(rows + (appends_ ? 1 : 0), old_.segments.size()));
    evicted_ = occupants_of(table_);
    const Range all{table_.begin, std::max(table_.end, evicted_.end)};
    require(std::ranges::any_of(new_.segments,
                                [&](const Elf64_Phdr& segment) {
                                  return segment.p_type == PT_LOAD &&
                                         in_file(segment).includes(all);
                                }),
            no_room);
    require(evicted_.size() == 0 || evicted_.begin >= segment_table(old_.segments.size()).end,
            no_room);

    for (size_t i = 0; i < old_.sections.size(); ++i) {
      if (!in_file(old_.sections[i]).overlaps(evicted_)) continue;
      require(is_loaders_table(host_.elf().sections()[i]), no_room);
      moved_.push_back(i);
    }
    for (const Reference& reference : host_.references()) {
      if (!reference.to_head || reference.kind != Reference::Kind::untracked) continue;
      const uint64_t head = host_.offset_of(head_of(host_.blobs()[reference.blob]));
      require(!evicted_.overlaps({head, head + 1}), no_room);
    }
  }

  // A new one is written last.
  void drop_section_table() {
    const uint64_t size = old_.sections.size() * sizeof(Elf64_Shdr);
    const bool is_last = old_.file.e_shoff + size == host_.elf().extent();
    kept_end_ = is_last ? old_.file.e_shoff : host_.elf().extent();
    if (!is_last) splices_.push_back({old_.file.e_shoff, size, formats::Rope().add_zeros(size)});
    splices_.push_back({kept_end_, host_.elf().bytes().size() - kept_end_});
  }

  uint64_t shifted(uint64_t offset) const {
    uint64_t cut = 0;
    for (const Range hole : holes_)
      if (offset > hole.begin) cut += std::min(offset - hole.begin, hole.size() / page_ * page_);
    return offset - cut;
  }

  void shift_offsets() {
    for (Elf64_Phdr& segment : new_.segments)
      if (!can_be_evicted(segment) || !in_file(segment).overlaps(evicted_))
        segment.p_offset = shifted(segment.p_offset);
      else
        moved_segments_.push_back(&segment - new_.segments.data());
    for (Elf64_Shdr& section : new_.sections) section.sh_offset = shifted(section.sh_offset);
    new_.file.e_phoff = shifted(old_.file.e_phoff);
  }

  // The segment's address is chosen to suit its offset, so that the file needs no padding.
  void append_segment() {
    constexpr uint64_t alignment = 64;
    uint64_t end = shifted(kept_end_);
    end += (evicted_.begin - end) % alignment;
    segment_ = {.p_type = PT_LOAD, .p_flags = PF_R, .p_offset = end, .p_align = page_};
    segment_.p_vaddr = segment_.p_paddr = formats::align_up(memory_end_, page_) + end % page_;
    if (!appends_) return;

    move_evicted();
    segment_.p_filesz = evicted_.size();
    for (Part& part : layout_)
      if (part.is_appended) append_part(part);
    segment_.p_memsz = segment_.p_filesz;
    const auto last_load = std::ranges::find(new_.segments.rbegin(), new_.segments.rend(),
                                             uint32_t{PT_LOAD}, &Elf64_Phdr::p_type);
    new_.segments.insert(last_load.base(), segment_);
  }

  void move_evicted() {
    const auto new_address = [&](uint64_t offset) {
      return segment_.p_vaddr + (offset - evicted_.begin);
    };
    for (const size_t i : moved_segments_) {
      Elf64_Phdr& segment = new_.segments[i];
      segment.p_vaddr = segment.p_paddr = new_address(segment.p_offset);
      segment.p_offset += segment_.p_offset - evicted_.begin;
    }
    std::map<uint64_t, uint64_t> addresses;
    for (const size_t i : moved_) {
      const Elf64_Shdr& old = old_.sections[i];
      addresses[old.sh_addr] = new_.sections[i].sh_addr = new_address(old.sh_offset);
      new_.sections[i].sh_offset = old.sh_offset + segment_.p_offset - evicted_.begin;
      relinker_.follow_section(host_.elf().sections()[i], new_.sections[i].sh_addr - old.sh_addr);
    }
    for (const formats::ElfSection& section : host_.elf().sections()) {
      if (section.type != SHT_DYNAMIC || section.bytes.empty()) continue;
      std::vector<Elf64_Dyn> entries = formats::rows_of<Elf64_Dyn>(section.bytes);
      for (Elf64_Dyn& entry : entries)
        if (formats::points_to_a_table(entry) && addresses.contains(entry.d_un.d_ptr))
          entry.d_un.d_ptr = addresses[entry.d_un.d_ptr];
      file_.put(host_.offset_of(section.bytes), formats::bytes_of(entries));
    }
  }

  // cuobjdump reads only the first section of a name, so the appended part takes the old header,
  // and the fixed blobs that stay behind get a later one.
  void append_part(Part& part) {
    part.address = formats::align_up(segment_.p_vaddr + segment_.p_filesz, part.code->alignment());
    segment_.p_filesz = part.end() - segment_.p_vaddr;
    moved_.push_back(part.header);
    if (Part& rest = layout_[part.code - host_.sections().data()]; !rest.members.empty()) {
      rest.header = new_.sections.size();
      new_.sections.push_back(new_.sections[part.header]);
    }
    Elf64_Shdr& header = new_.sections[part.header];
    header.sh_addr = part.address;
    header.sh_offset = segment_.p_offset + (part.address - segment_.p_vaddr);
    header.sh_size = part.bytes.size();
  }

  // patchelf takes the first headers to be those of the first sections in the file.
  void order_sections() {
    std::vector<size_t> order(old_.sections.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](size_t i) { return std::ranges::count(moved_, i) != 0; });
    append(order, moved_);
    while (order.size() < new_.sections.size()) order.push_back(order.size());

    std::vector<size_t> numbers(order.size());
    for (size_t i = 0; i < order.size(); ++i) numbers[order[i]] = i;
    const auto renumber = [&](auto& number) {
      if (number < numbers.size()) number = numbers[number];
    };
    new_.sections = transformed(order, [&](size_t i) { return new_.sections[i]; });
    for (Elf64_Shdr& section : new_.sections) {
      renumber(section.sh_link);
      if (section.sh_type == SHT_RELA || (section.sh_flags & SHF_INFO_LINK) != 0)
        renumber(section.sh_info);
    }
    renumber(new_.file.e_shstrndx);
    relinker_.renumber_sections(numbers);
  }

  formats::Rope assemble() {
    for (Elf64_Phdr& segment : new_.segments)
      if (segment.p_type == PT_PHDR)
        segment.p_filesz = segment.p_memsz = new_.segments.size() * sizeof(Elf64_Phdr);
    new_.file.e_phnum = new_.segments.size();
    new_.file.e_shnum = new_.sections.size();
    new_.file.e_shoff = formats::align_up(segment_.p_offset + segment_.p_filesz, 8);
    file_.put(0, formats::bytes_of(std::vector{new_.file}));
    const uint64_t room = std::max(table_.end, evicted_.end) - table_.begin;
    splices_.push_back({table_.begin, room,
                        formats::Rope().add_copy(formats::bytes_of(new_.segments)).pad_to(room)});

    formats::Rope bytes = file_.spliced(splices_);
    bytes.pad_to(segment_.p_offset).add(file_.copy(evicted_.begin, evicted_.size()));
    for (const Part& part : layout_)
      if (part.is_appended)
        bytes.pad_to(segment_.p_offset + (part.address - segment_.p_vaddr)).add(part.bytes);
    return bytes.pad_to(new_.file.e_shoff).add_copy(formats::bytes_of(new_.sections));
  }

  const HostFile& host_;
  Layout& layout_;
  formats::PatchedFile& file_;
  const formats::ElfHeaders old_;
  formats::ElfHeaders new_;
  Relinker relinker_;
  uint64_t page_ = 4096;
  uint64_t memory_end_ = 0;

  std::vector<formats::Splice> splices_;
  std::vector<Range> holes_;
  Range table_;                // of segments, in the old or the new length, whichever is greater
  Range evicted_;              // what is in that table's way
  std::vector<size_t> moved_;  // the sections of the new segment
  std::vector<size_t> moved_segments_;
  uint64_t kept_end_ = 0;
  bool appends_ = false;
  Elf64_Phdr segment_{};  // the new one
};

}  // namespace

formats::Rope write_linked(const HostFile& host, Layout& layout, formats::PatchedFile file) {
  return LinkedWriter(host, layout, file).write();
}

}  // namespace cubinet::audit
