// What a load call is handed (a fatbin, a bare cubin or PTX text), and which part a GPU gets.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cubin.h"

namespace cubinet::sim {

/// What the environment said at cuInit.
struct LoadPolicy {
  bool eager = false;       // as cuModuleGetLoadingMode reports it
  bool eager_data = false;  // images enter contexts at once, whenever their kernels do
  bool force_jit = false;
  bool disable_jit = false;
};

class Image {
 public:
  /// Unless `preserved`, the caller's bytes are copied.
  Image(const void* data, bool preserved, const Machine& machine);
  Image(const Image&) = delete;
  Image& operator=(const Image&) = delete;

  /// Those of every entry, whichever GPU it is for.
  std::set<std::string> kernel_names() const;

  Target choose(int device_sm, const Machine& machine, const LoadPolicy& policy) const;

  /// The machine code for a target that `choose` gave.
  Cubin code(const Target& target, int device_sm, const Machine& machine,
             const LoadPolicy& policy) const;

 private:
  struct Entry {
    Target target;
    std::string_view payload;
    std::uint64_t flags = 0;
    std::uint64_t unpacked_size = 0;
    // Of a concatenated image, within the unpacked payload that it shares with others.
    std::uint64_t part_offset = 0;
    std::uint64_t part_size = 0;

    std::string unpack() const;
  };

  void read_fatbin(std::string_view bytes, const Machine& machine);
  void read_concatenation(std::string_view header, const Entry& whole);

  std::string copy_;
  std::vector<Entry> entries_;
  bool is_fatbin_ = false;
};

}  // namespace cubinet::sim
