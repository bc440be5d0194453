// The device code of one ELF file, and all that refers to it.
//
// nvcc's host code reaches a fatbin through one pointer, in a wrapper, so that such a fatbin can
// move. Other code may have the address in an instruction, or read inside the fatbin. Each fatbin
// is given only the freedom that all its references allow.
#pragma once

#include <map>
#include <optional>

#include "audit/read/stream.h"
#include "formats/elf.h"

namespace cubinet::audit {

// Least first.
enum class Freedom {
  frozen,  // something may depend on its very bytes
  fixed,   // it must start where it does, and its whole length must stay readable
  movable,
};

// A fatbin, or the whole payload of an embedded bundle.
struct Blob {
  uint64_t address = 0;  // in an object, the offset in the file stands for an address
  formats::Bytes bytes;
  bool is_bundle = false;
  bool is_wrapped = false;  // so it is the CUDA runtime that reads it
  bool is_exported = false;
  std::optional<formats::Bytes> note;  // the descriptor of cubinet's note about it
  Freedom freedom = Freedom::fixed;

  // Code that embeds a fatbin by hand may have its length as a constant. Then that much must stay
  // readable, and more would be cut off, as it would by a program's copy of an exported symbol.
  bool needs_old_length() const { return !is_wrapped && !is_bundle; }
  bool may_grow() const { return is_wrapped && !is_exported; }
};

struct CodeSection {
  const formats::ElfSection* section = nullptr;
  size_t index = 0;  // in the section table
  uint64_t address = 0;
  size_t first_blob = 0;
  size_t end_blob = 0;

  uint64_t end() const { return address + section->size; }
  uint64_t alignment() const;
  bool is_link_input() const { return section->name == "__nv_relfatbin"; }
};

struct Reference {
  enum class Kind {
    wrapper,    // what host code hands to the CUDA runtime
    note,       // one of cubinet's
    exported,   // a symbol that other files can use
    embedding,  // the pointer and size with which a program opens an embedded bundle
    pointer,    // any other that the linker or the loader sets
    untracked,  // an instruction, or data that only may be a pointer
  };
  // Where it was found. This stays the same when the file is rewritten.
  struct Origin {
    enum class Table { relocations, symbols, notes, memory } table;
    uint64_t index;

    auto operator<=>(const Origin&) const = default;
  };

  Kind kind = Kind::untracked;
  Origin origin{};
  size_t blob = 0;
  uint64_t offset = 0;           // within the blob
  bool to_head = false;          // it is to the head of that bundle, in its note
  uint64_t site = 0;             // the file offset of a pointer
  std::vector<uint64_t> fields;  // file offsets of the 64-bit numbers that change with the target
};

// Throws FormatError.
class HostFile : NonCopyable {
 public:
  explicit HostFile(Contents contents);

  Contents contents() const { return contents_; }
  const formats::Elf& elf() const { return elf_; }
  bool is_linked() const;
  // These two are in order of address.
  const std::vector<CodeSection>& sections() const { return sections_; }
  const std::vector<Blob>& blobs() const { return blobs_; }
  const std::vector<formats::ElfNote>& notes() const { return notes_; }  // only cubinet's
  const std::vector<Reference>& references() const { return references_; }
  // Why no blob can move, as a clause; or empty.
  const std::string& obstacle() const { return obstacle_; }

  uint64_t offset_of(formats::Bytes part) const { return contents_.bytes.offset_of(part); }
  // Of the bytes that are loaded at the address.
  std::optional<uint64_t> offset_at(uint64_t address) const;
  const CodeSection* code_section(const formats::ElfSection* section) const;
  const CodeSection& section_of(size_t blob) const;
  // The last blob that starts at or before the address.
  std::optional<size_t> blob_before(uint64_t address) const;

 private:
  void find_blobs();
  void read_section(CodeSection& code, std::multimap<uint64_t, formats::ElfNote>& notes);
  void settle_freedom();

  Contents contents_;
  formats::Elf elf_;
  std::vector<CodeSection> sections_;
  std::vector<Blob> blobs_;
  std::vector<formats::ElfNote> notes_;
  std::vector<Reference> references_;
  std::string obstacle_;
};

// The head that a bundle's note holds.
formats::Bytes head_of(const Blob& bundle);

}  // namespace cubinet::audit
