#include "loader/process_notes.h"

#include <link.h>

#include <algorithm>
#include <new>
#include <span>
#include <string_view>

#include "core/bundle.h"
#include "core/checksum.h"
#include "core/declaration.h"

namespace cubinet::loader {
namespace {

constexpr size_t offset_size = sizeof(int64_t);

struct NoteSearch {
  std::vector<ProcessNote> notes;
  bool out_of_memory = false;
};

// From the address to the end of its segment; empty if the file maps nothing readable there.
std::string_view mapped_from(const dl_phdr_info& file, uintptr_t address) {
  for (const ElfW(Phdr) & segment : std::span(file.dlpi_phdr, file.dlpi_phnum)) {
    const uintptr_t within = address - (file.dlpi_addr + segment.p_vaddr);
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 && within < segment.p_filesz)
      // NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as numbers
      return {reinterpret_cast<const char*>(address), segment.p_filesz - within};
  }
  return {};
}

// A fatbin and each of its entries start with a header of at least 16 bytes, in which the
// size of what follows the header is at 8.
size_t count_images(std::string_view bytes) {
  constexpr size_t least_header = 16;
  if (bytes.size() < least_header || !bytes.starts_with("\x50\xed\x55\xba\x01")) return 0;
  bytes = bytes.substr(least_header, load_little_endian<uint64_t>(&bytes[8]));
  size_t count = 0;
  for (; !bytes.empty(); ++count) {
    if (bytes.size() < least_header) return 0;
    const size_t header = load_little_endian<uint32_t>(&bytes[4]);
    const auto payload = load_little_endian<uint64_t>(&bytes[8]);
    if (header < least_header || header > bytes.size() || payload > bytes.size() - header) return 0;
    bytes.remove_prefix(header + payload);
  }
  return count;
}

void add_note(const dl_phdr_info& file, uint32_t type, std::string_view descriptor,
              std::vector<ProcessNote>& notes) {
  if (descriptor.size() < offset_size) return;
  const uintptr_t code = reinterpret_cast<uintptr_t>(descriptor.data()) +
                         load_little_endian<uint64_t>(&descriptor.front());
  const size_t images =
      type == declaration_format::note_type ? count_images(mapped_from(file, code)) : 0;
  const auto is_same = [&](const ProcessNote& known) {
    return known.type == type && known.images == images &&
           std::string_view(known.descriptor).substr(offset_size) == descriptor.substr(offset_size);
  };
  if (std::ranges::none_of(notes, is_same))
    notes.push_back({type, std::string(descriptor), images});
}

void read_segment(const dl_phdr_info& file, const ElfW(Phdr) & segment,
                  std::vector<ProcessNote>& notes) {
  const size_t alignment = segment.p_align == 8 ? 8 : 4;
  const auto aligned = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  std::string_view bytes =
      mapped_from(file, file.dlpi_addr + segment.p_vaddr).substr(0, segment.p_filesz);
  while (bytes.size() >= sizeof(ElfW(Nhdr))) {
    const size_t owner_size = load_little_endian<uint32_t>(&bytes.front());
    const size_t size = load_little_endian<uint32_t>(&bytes[4]);
    const size_t start = aligned(sizeof(ElfW(Nhdr)) + owner_size);
    if (start + size > bytes.size()) return;
    if (owner_size == bundle_format::note_owner.size() + 1 &&
        bytes.substr(sizeof(ElfW(Nhdr))).starts_with(bundle_format::note_owner))
      add_note(file, load_little_endian<uint32_t>(&bytes[8]), bytes.substr(start, size), notes);
    bytes.remove_prefix(std::min(aligned(start + size), bytes.size()));
  }
}

// The C library holds a lock here, which an exception might leave held.
int read_file(dl_phdr_info* file, size_t /*size*/, void* context) {
  auto& search = *static_cast<NoteSearch*>(context);
  try {
    for (const ElfW(Phdr) & segment : std::span(file->dlpi_phdr, file->dlpi_phnum))
      if (segment.p_type == PT_NOTE) read_segment(*file, segment, search.notes);
  } catch (const std::bad_alloc&) {
    search.out_of_memory = true;
  }
  return 0;
}

}  // namespace

std::vector<ProcessNote> find_process_notes() {
  NoteSearch search;
  dl_iterate_phdr(read_file, &search);
  if (search.out_of_memory) throw std::bad_alloc();
  return std::move(search.notes);
}

}  // namespace cubinet::loader
