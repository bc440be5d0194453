// A user's project with the CUDA language. Enabling it takes seconds, so a test configures one
// tree many times, with other arguments.
#pragma once

#include "project.h"

namespace cubinet::test {

class CudaProject : public Project {
 protected:
  void SetUp() override;

  // Writes the project, and configures it with `toolkit`. Lines of errors are joined again.
  Outcome configure_with(const std::string& body, Arguments options = {},
                         const Environment& environment = {}) const;
  std::string commands() const { return must_run({"ninja", "-C", built(""), "-t", "commands"}); }
  // What cuobjdump lists in the file, sorted and distinct: `sm_80.cubin`, `sm_90.ptx`.
  Arguments images_in(const fs::path& file) const;

  fs::path toolkit;
};

// Runs a program on the simulated driver. `gpus` is as `8.0,9.0`.
Environment on_simulator(const std::string& gpus, const std::string& cuda = "13020");

// All of a failed build's words, since Ninja and Make use different streams.
inline std::string words_of(const Outcome& outcome) { return outcome.out + outcome.err; }

}  // namespace cubinet::test
