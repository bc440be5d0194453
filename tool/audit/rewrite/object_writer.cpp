#include "audit/rewrite/elf_writer.h"
#include "audit/rewrite/relinker.h"

namespace cubinet::audit {

formats::Rope write_in_place(const HostFile& host, const Layout& layout,
                             const formats::PatchedFile& file) {
  std::vector<formats::Splice> splices;
  for (const Part& part : layout)
    splices.push_back({host.offset_of(part.code->section->bytes), part.bytes.size(), part.bytes});
  return file.spliced(std::move(splices));
}

formats::Rope write_object(const HostFile& host, const Layout& layout, formats::PatchedFile file) {
  constexpr uint64_t table_alignment = 16;  // which what follows must keep
  const formats::ElfHeaders old(host.elf());
  formats::ElfHeaders headers = old;
  std::vector<formats::Splice> splices;
  for (const Part& part : layout) {
    formats::Splice splice{part.code->address, part.code->section->size, part.bytes};
    splice.with.add_zeros((splice.size - part.bytes.size()) % table_alignment);
    const uint64_t shift = splice.with.size() - splice.size;
    for (size_t i = 0; i < old.sections.size(); ++i)
      if (old.sections[i].sh_offset >= part.code->end()) headers.sections[i].sh_offset += shift;
    if (old.file.e_shoff >= part.code->end()) headers.file.e_shoff += shift;
    headers.sections[part.header].sh_size = part.bytes.size();
    splices.push_back(std::move(splice));
  }

  Relinker relinker(host);
  relinker.follow_blobs(layout);
  relinker.apply(file);
  file.put_u64(offsetof(Elf64_Ehdr, e_shoff), headers.file.e_shoff);
  file.put(old.file.e_shoff, formats::bytes_of(headers.sections));
  return file.spliced(std::move(splices));
}

}  // namespace cubinet::audit
