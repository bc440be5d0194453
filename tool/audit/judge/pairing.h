// Decides which file of one release is which of the next, and which are gone.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "audit/read/inventory.h"
#include "util/hash.h"

namespace cubinet::audit {

// Points into both inventories.
class Pairing {
 public:
  Pairing(const Inventory& before, const Inventory& after);

  // A file and its counterpart have the same name.
  const std::string& name(const FoundFile& file) const { return files_.at(&file).name; }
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
