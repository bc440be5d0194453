// Decides which images of a binary a fleet can do without. `prune` drops them, and `inspect`
// counts them. Only the entries' headers are needed.
#pragma once

#include "audit/read/inventory.h"
#include "fleet/fleet.h"

namespace cubinet::audit {

// For each image of a fatbin, whether it must stay:
//  - each one that a pool's driver may pick, of whatever age that driver is;
//  - in code that a linker may yet read, each one that the linker may pick;
//  - each one that is not understood, or that the user asks for;
//  - if no pool can use any, the smallest, since nothing says what an empty fatbin does.
std::vector<bool> needed_images(const FoundModule& module, const fleet::Fleet& fleet, bool keep_ptx,
                                bool may_be_linked);

// Whether the module has an image for that GPU, with some driver.
bool may_serve(const FoundModule& module, int sm);
// Whether that image is one that the driver must compile.
bool serves_only_by_jit(const FoundModule& module, int sm);

// Whether NVIDIA's licence is likely to forbid passing on a changed copy.
bool is_nvidias(const FoundFile& file);
// Elsewhere, a library finds its fatbins through tables of its own, and may rely on any image.
bool is_in_reach(const FoundModule& module, const FoundFile& file);

// Why `prune` leaves the whole file alone, whoever's it is, as a clause; or empty.
std::string why_out_of_reach(const FoundFile& file);
inline constexpr std::string_view beyond_a_link = "a link leads to it, outside the folder";
// A bundle's images are its build's affair, and relocatable PTX is the device link's.
bool can_assemble(const FoundModule& module, const FoundFile& file);

// Bytes of device code, as it is stored now.
struct UnusedCode {
  uint64_t total = 0;
  // The unused part of that, in three kinds.
  uint64_t prunable = 0;
  uint64_t nvidias = 0;
  uint64_t out_of_reach = 0;

  uint64_t unused() const { return prunable + nvidias + out_of_reach; }
  void add(const FoundFile& file, const fleet::Fleet& fleet, bool keep_ptx,
           bool is_excluded = false);
  void operator+=(const UnusedCode& other);
};

}  // namespace cubinet::audit
