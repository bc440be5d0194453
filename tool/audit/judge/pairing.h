// Decides which file of one release is which of the next, and which are gone.
//
// The problem: names change between releases, and kernels move. `libattn.so.1` and
// `libattn-5f3a9c01.so.2` are one file by their stable names. If `libattn.so` is split into
// `libfwd.so` and `libbwd.so`, no name matches, but its kernels arrive there, so it is not gone.
//
// A wrong pairing cannot hide a kernel's loss, since a kernel that does not stay in its file is
// still compared, with all the others that moved.
#pragma once

#include <set>
#include <unordered_map>

#include "audit/read/inventory.h"
#include "util/hash.h"

namespace cubinet::audit {

// Points into both inventories.
class Pairing {
 public:
  Pairing(const Inventory& before, const Inventory& after);

  // A file and its counterpart have the same name.
  const std::string& name(const FoundFile& file) const { return files_.at(&file).name; }
  // Null if the other release has none.
  const FoundFile* counterpart(const FoundFile& file) const { return files_.at(&file).counterpart; }
  // The same in both releases. Kernels that stay in their file are compared within it,
  // and all others as if they shared one.
  Digest key(const FoundFile& file, const FoundKernel& kernel) const;
  // Old files that had kernels and are gone, unless half of those kernels have moved.
  std::vector<const FoundFile*> vanished() const;

 private:
  struct Entry {
    std::string name;
    std::set<Digest> kernels;
    const FoundFile* counterpart = nullptr;
  };

  void pair(const FoundFile& old_file, const FoundFile& new_file);
  bool stays(const Entry& entry, const Digest& kernel) const;

  const Inventory& before_;
  const Inventory& after_;
  std::unordered_map<const FoundFile*, Entry> files_;
};

}  // namespace cubinet::audit
