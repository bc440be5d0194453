// What NVIDIA's container hook does with an image on a pool.
//
// It refuses to start the image unless each `NVIDIA_REQUIRE_*` variable holds. In one, spaces mean
// "or" and commas mean "and":
//
//   cuda>=12.9 brand=tesla,driver>=535,driver<536
//
// It then puts the image's forward-compatibility driver before the host's, if that is newer.
#pragma once

#include <string>
#include <vector>

#include "audit/read/surroundings.h"
#include "fleet/fleet.h"

namespace cubinet::audit {

struct UnmetRequirement {
  std::string variable;
  std::string value;
  Fit fit = Fit::no;  // unknown if it depends on what the fleet does not say, such as the brand
  bool is_malformed = false;
};

std::vector<UnmetRequirement> unmet_requirements(const ImageSettings& image,
                                                 const fleet::Pool& pool);
// Of the oldest driver from which on the pool would meet them all. Not known if any would do.
Version least_cuda_required(const ImageSettings& image, const fleet::Pool& pool);

// Whether the hook turns to the image's driver. That works only on some products.
bool switches_to_compat(const ImageSettings& image, const fleet::Pool& pool);

// The pool's GPU as a process in the image finds it.
Device device_in(const ImageSettings& image, const fleet::Pool& pool, Device device);
// Whether the image tells the driver to ignore machine code.
bool forces_jit(const ImageSettings& image);

}  // namespace cubinet::audit
