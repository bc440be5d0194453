// The images that the questions give to the driver.
//
// NVIDIA's tools wrote each file of samples/, as a fatbin. A question takes the entries that suit
// its GPU and puts them, unchanged, in a fatbin of their own, so that an answer never depends on
// how cubinet writes one.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cubinet::kit {

struct Entry {
  int sm = 0;
  bool is_specific = false;  // to an `a` target
  std::string bytes;         // the header, then the payload

  // The cubin or the PTX alone, if the file is not a compressed one.
  std::string bare() const;
  // With the first `from` replaced by `to`, which is as long.
  Entry edited(const std::string& from, const std::string& to) const;
  Entry of_unknown_kind() const;
};

void set_samples_folder(const std::filesystem::path& folder);

// `name` is one that CMakeLists.txt gives, such as `cubins_12`.
std::string sample_file(const std::string& name);

// These throw Skipped if the file has no such entry.
Entry sample(const std::string& name, int sm, bool is_specific = false);
// The newest plain one of the same major version that is not newer than `sm`.
Entry sample_for(const std::string& name, int sm);

// A cubin that any driver for such a GPU should run.
Entry cubin_for(int sm);

std::string fatbin(const std::vector<Entry>& entries);

}  // namespace cubinet::kit
