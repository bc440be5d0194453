// Decides what to compile for a fleet, and says why.
//
// A plan serves every pool or is not made: all impossible pools are reported at
// once, before anything compiles. Wherever a target differs from the one asked
// for, a diagnostic says so. Every question of compatibility goes to runtime/core.
#pragma once

#include <string>
#include <vector>

#include "core/manifest.h"
#include "fleet/fleet.h"
#include "toolkit/toolkit.h"

namespace cubinet::fleet {

// An architecture list is taken literally, so `cover` and `ptx` do not apply to one.
struct Policy {
  enum class Cover { exact, minimal };  // a cubin for each pool, or the fewest that serve all
  enum class Ptx { fallback, none };

  Cover cover = Cover::exact;
  Ptx ptx = Ptx::fallback;
  bool allow_jit = false;  // a pool too new for the toolkit may run from PTX
  // These two are for bundles, whose images cubinet can rewrite after nvcc.
  Storage storage = Storage::standard;
  bool lower_ptx = false;
};

// The runtime needs a CUDA 12.0 driver, so an older version would reach no further.
inline constexpr Version lowest_ptx{8, 0};

// As files and options spell them, in the order of the enumerators.
inline std::vector<std::string> cover_names() { return {"exact", "minimal"}; }
inline std::vector<std::string> ptx_names() { return {"fallback", "none"}; }
inline std::vector<std::string> storage_names() { return {"standard", "compact"}; }

struct PlannedTarget {
  Target target;
  std::vector<std::string> pools;  // those that it is planned for
  std::string reason;
  // For PTX that is to be lowered, the best case: its instructions decide.
  ImageTraits traits;
};

struct Plan {
  std::vector<Pool> pools;
  std::vector<PlannedTarget> targets;  // cubins, then PTX; each by sm
  Compression compression = Compression::lz4;
  std::string compression_reason;
  std::vector<Diagnostic> diagnostics;  // warnings and notes, the fleet's included
};

// Throws Error with Exit::finding if some pool cannot be served.
Plan make_plan(const Fleet& fleet, const toolkit::Toolkit& toolkit, const Policy& policy = {});

// PTX as `lower_ptx` leaves it, if no instruction needs a newer version than its target does.
ImageTraits at_best_lowered(ImageTraits ptx);

std::vector<Target> targets_of(const std::vector<PlannedTarget>& planned);

// `sm_80, sm_90 and compute_90`
std::string targets_in_words(const std::vector<Target>& targets);
// One argument for each target: `-gencode=arch=compute_80,code=sm_80`.
Arguments gencode_flags(const std::vector<Target>& targets);
// For CUDA_ARCHITECTURES: `80-real;90`.
std::string cmake_architectures(const std::vector<Target>& targets);
// Whether torch.utils.cpp_extension accepts it, as of PyTorch 2.11.
bool torch_can_name(const Target& target);
// For PyTorch and older CMakes, which refuse `f` targets: an `a` target for each GPU of the family.
std::vector<Target> without_families(const std::vector<Target>& targets);
// For TORCH_CUDA_ARCH_LIST: `8.0;9.0+PTX`. It cannot name a family, or PTX without the cubin.
std::string torch_architectures(const std::vector<Target>& targets);

}  // namespace cubinet::fleet
