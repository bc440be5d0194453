#include "audit/rewrite/host_file.h"

#include <elf.h>

#include <algorithm>
#include <bit>

#include "audit/read/note_targets.h"
#include "audit/rewrite/references.h"
#include "core/bundle.h"
#include "core/declaration.h"
#include "formats/fatbin.h"

namespace cubinet::audit {
namespace {

bool holds_blobs(const formats::ElfSection& section) {
  return !section.bytes.empty() &&
         (section.name == ".nv_fatbin" || section.name == "__nv_relfatbin" ||
          section.name == bundle_format::compact_section);
}

uint64_t payload_size(const formats::ElfNote& note) try {
  return read_bundle_head(note.descriptor.from(bundle_format::note_head_at).view()).payload_size;
} catch (const BundleError& error) {
  if (error.kind() == BundleError::Kind::newer_format) throw formats::UnknownFormat(error.what());
  throw formats::FormatError(error.what());
}

bool is_known(const formats::ElfNote& note) {
  if (note.type == bundle_format::note_type) return true;
  return note.type == declaration_format::note_type && read_declaration(note.descriptor.view());
}

}  // namespace

uint64_t CodeSection::alignment() const {
  return std::bit_floor(std::clamp<uint64_t>(section->alignment, 8, 1 << 16));
}

formats::Bytes head_of(const Blob& bundle) {
  return bundle.note->from(bundle_format::note_head_at);
}

HostFile::HostFile(Contents contents) : contents_(contents), elf_(contents.bytes) {
  for (const formats::ElfSection& section : elf_.sections()) {
    if (section.type == SHT_NOTE && section.name.starts_with(bundle_format::note_section))
      for (const formats::ElfNote& note : formats::read_notes(section.bytes, section.alignment))
        if (note.owner == bundle_format::note_owner) notes_.push_back(note);
    if (holds_blobs(section))
      sections_.push_back({&section, static_cast<size_t>(&section - elf_.sections().data()),
                           is_linked() ? section.address : offset_of(section.bytes)});
  }
  if (!sections_.empty()) find_blobs();
  if (blobs_.empty()) return;
  FoundReferences found = find_references(*this);
  references_ = std::move(found.references);
  obstacle_ = std::move(found.obstacle);
  settle_freedom();
}

bool HostFile::is_linked() const { return elf_.type() != ET_REL; }

void HostFile::find_blobs() {
  std::multimap<uint64_t, formats::ElfNote> notes;  // by the file offset of their code
  if (!notes_.empty()) {
    const NoteTargets targets(elf_);
    for (const formats::ElfNote& note : notes_) {
      const bool is_empty = note.type == bundle_format::note_type && payload_size(note) == 0;
      if (const auto offset = targets.offset_of(note); offset && !is_empty)
        notes.emplace(*offset, note);
    }
  }
  std::ranges::sort(sections_, {}, &CodeSection::address);
  uint64_t end = 0;
  uint64_t total = 0;
  for (CodeSection& code : sections_) {
    total += code.section->size;
    if (code.address < end || code.end() < code.address || total > contents_.bytes.size())
      throw formats::FormatError("its sections overlap");
    end = code.end();
    read_section(code, notes);
  }
  std::erase_if(sections_,
                [](const CodeSection& code) { return code.first_blob == code.end_blob; });
}

void HostFile::read_section(CodeSection& code, std::multimap<uint64_t, formats::ElfNote>& notes) {
  const formats::Bytes bytes = code.section->bytes;
  PageSweeper sweeper(contents_.part(bytes));
  code.first_blob = blobs_.size();
  for (size_t at = 0; (at = bytes.view().find_first_not_of('\0', at)) != std::string_view::npos;) {
    Blob blob{.address = code.address + at, .freedom = Freedom::movable};
    const auto [first, last] = notes.equal_range(offset_of(bytes) + at);
    if (first != last) {
      blob.note = first->second.descriptor;
      blob.is_bundle = first->second.type == bundle_format::note_type;
      if (std::next(first) != last || !is_known(first->second)) blob.freedom = Freedom::frozen;
    }
    if (blob.is_bundle)
      blob.bytes = bytes.slice(at, payload_size(first->second), "an embedded bundle");
    else if (code.section->name == bundle_format::compact_section)
      throw formats::UnknownFormat("it has a compact bundle whose note is gone");
    else
      blob.bytes = formats::read_fatbin(bytes.from(at)).bytes;
    sweeper.reach(at += blob.bytes.size());
    blobs_.push_back(blob);
  }
  code.end_blob = blobs_.size();
}

void HostFile::settle_freedom() {
  using Kind = Reference::Kind;
  std::vector<bool> is_referred_to(blobs_.size());
  for (const Reference& reference : references_) {
    is_referred_to[reference.blob] = true;
    if (reference.kind == Kind::wrapper) blobs_[reference.blob].is_wrapped = true;
    if (reference.kind == Kind::exported) blobs_[reference.blob].is_exported = true;
  }
  const auto limit = [&](size_t blob, Freedom most) {
    blobs_[blob].freedom = std::min(blobs_[blob].freedom, most);
  };
  for (const Reference& reference : references_) {
    // A table that somebody wrote by hand may also point to the end, which could be anything's.
    const bool is_in_table = reference.kind == Kind::pointer && !blobs_[reference.blob].is_wrapped;
    if (reference.kind == Kind::untracked || is_in_table) limit(reference.blob, Freedom::fixed);
    if (reference.offset != 0) limit(reference.blob, Freedom::frozen);
  }
  for (size_t blob = 0; blob < blobs_.size(); ++blob)
    if (!is_referred_to[blob] || !obstacle_.empty()) limit(blob, Freedom::fixed);
}

std::optional<uint64_t> HostFile::offset_at(uint64_t address) const {
  for (const formats::ElfSegment& segment : elf_.segments())
    if (segment.type == PT_LOAD && address - segment.address < segment.bytes.size())
      return offset_of(segment.bytes) + (address - segment.address);
  return std::nullopt;
}

const CodeSection* HostFile::code_section(const formats::ElfSection* section) const {
  const auto found = std::ranges::find(sections_, section, &CodeSection::section);
  return found == sections_.end() ? nullptr : &*found;
}

const CodeSection& HostFile::section_of(size_t blob) const {
  return *std::ranges::upper_bound(sections_, blob, {}, &CodeSection::end_blob);
}

std::optional<size_t> HostFile::blob_before(uint64_t address) const {
  const auto after = std::ranges::upper_bound(blobs_, address, {}, &Blob::address);
  if (after == blobs_.begin()) return std::nullopt;
  return after - blobs_.begin() - 1;
}

}  // namespace cubinet::audit
