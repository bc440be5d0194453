// Decides whether a device can load an image, and why not when it cannot.
//
// The loader, the planner and the auditor all ask here. An audit is only worth
// something if it predicts the loader, so keep no second copy.
//
// The answer comes from version numbers and the target's suffix, not from a
// list of products: this code will meet GPUs released after it was compiled.
// No I/O or global state; safe to call from any thread.
#pragma once

#include <cstdint>
#include <string>

#include "core/driver.h"
#include "core/target.h"

namespace cubinet {

enum class Compression { none, lz4, zstd, unknown };
std::string_view to_string(Compression compression);

// All that compatibility depends on.
struct ImageTraits {
  Target target;
  Version toolkit;  // for an ordinary cubin only the major version matters
  Version ptx;      // `.version`, for PTX
  Compression compression = Compression::none;
  bool tile_cubin = false;  // machine code of tile kernels, which the driver launches differently
  // Its fatbin has entries from `--concat`, which a driver that does not know them passes over.
  bool concatenated = false;

  auto operator<=>(const ImageTraits&) const = default;
};

struct Device {
  int sm = 0;
  Driver driver;
  bool jit_enabled = true;
  uint32_t shared_memory = 0;  // opt-in bytes per block; zero takes the generation's
};

// Best first.
enum class Fit { yes, unknown, no };

enum class Reason {
  fits,
  // The target and the GPU.
  not_loadable,
  gpu_too_old,
  other_major,
  other_family,
  other_architecture,
  tegra,
  thor_renamed,
  // The GPU and the driver.
  driver_lacks_gpu,
  driver_dropped_gpu,
  // The image and the driver.
  toolkit_too_new,
  toolkit_unknown,
  ptx_too_new,
  ptx_unknown,
  compression_too_new,
  compression_unknown,
  least_driver_unknown,
  jit_disabled,
  // A kernel's launch needs; only selection gives these.
  needs_shared_memory,
  needs_clusters,
};

struct Judgement {
  Fit fit = Fit::yes;
  Reason reason = Reason::fits;

  bool operator==(const Judgement&) const = default;
};

// The first of the two, unless the second is worse.
inline Judgement worse(Judgement a, Judgement b) { return b.fit > a.fit ? b : a; }

[[nodiscard]] Judgement judge(const ImageTraits& image, const Device& device) noexcept;

// The parts of judge() that make sense alone.
[[nodiscard]] Judgement judge_target(const Target& target, const Device& device) noexcept;
[[nodiscard]] Judgement judge_driver_has_gpu(const Device& device) noexcept;

// Whether a GPU has the features of a requirement such as `sm_80` (8.0 and all
// later) or `sm_90a` (9.0 alone).
[[nodiscard]] bool meets(int sm, const Target& requirement) noexcept;

// The lowest CUDA level of a driver that is known to run the image on that GPU.
[[nodiscard]] Version least_cuda(const ImageTraits& image, int sm) noexcept;
inline Version least_cuda(const ImageTraits& image) { return least_cuda(image, image.target.sm); }

// The same for any uncompressed cubin of that toolkit, and for its runtime library.
[[nodiscard]] Version cuda_for_cubins_of(Version toolkit);

// Whether a newer driver would remove this obstacle.
bool newer_driver_helps(Reason reason);

// A clause such as "sm_80 machine code runs only on compute capability 8.x".
std::string explain(Reason reason, const ImageTraits& image, const Device& device);

}  // namespace cubinet
