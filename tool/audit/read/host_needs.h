// Reads what a program or library needs of CUDA, apart from its own kernels.
#pragma once

#include <set>
#include <string_view>

#include "audit/read/surroundings.h"
#include "formats/elf.h"
#include "formats/pe.h"

namespace cubinet::audit {

// For one file. Give it the data first, since that is read for fatbins anyway.
class HostNeedsReader {
 public:
  // Looks at the strings that start in `data[from, to)`.
  void read_data(std::string_view data, size_t from, size_t to);

  // These throw FormatError.
  HostNeeds finish(const formats::Elf& elf, std::string_view file_name);
  HostNeeds finish(const formats::Pe& pe, std::string_view file_name);

 private:
  void add_library(std::string_view name);
  void add_imports(const formats::Elf& elf, const std::vector<std::string_view>& all_needed);
  HostNeeds take(std::string_view own_name);

  HostNeeds needs_;
  std::set<int> nvrtc_majors_;
  int tries_left_ = 8;  // at finding the runtime, since each reads megabytes
  bool names_nvrtc_ = false;
  bool names_linker_ = false;
  bool has_llvm_ = false;
  bool names_ptxas_ = false;
};

}  // namespace cubinet::audit
