// Links binaries whose registered fatbins can be seen, and prunes them.
#pragma once

#include "audit/environment.h"

namespace cubinet::test {

class Prune : public Environments {
 protected:
  Outcome prune(Arguments arguments, Environment environment = {}) const;
  // Returns the first output's report. Throws if the command fails.
  JsonValue must_prune(Arguments arguments) const;
  // For an H100, with no zstd. Returns the method.
  std::string fit(const std::string& input, const std::string& output, Arguments more = {}) const;

  // The samples `NAME.o`, as nvprune leaves them for that cubin alone.
  Arguments nvpruned(const Arguments& modules, const std::string& sm = "90") const;
  static Arguments objects(const Arguments& modules);
  // The one fatbin of an object.
  std::string fatbin_in(const fs::path& object) const;
  // Compiles data/module.c around the sample's fatbin.
  std::string embed(const std::string& name, const std::string& module, Arguments flags = {}) const;

  // A program, or a library if the name ends in `.so`, with data/registry.c as its CUDA runtime.
  std::string build(const std::string& name, const Arguments& inputs,
                    const Arguments& flags = {}) const;
  // What it prints when it is run or loaded.
  std::string registered(const std::string& binary) const;

  // As `sm_90.cubin` and `sm_90.ptx`, in the order that cuobjdump lists them.
  Arguments images_in(const std::string& file) const;
  uint64_t size_of(const fs::path& file) const { return fs::file_size(path(file)); }
  Arguments names_in(const fs::path& folder) const;
  void write_script(const fs::path& name, const std::string& body) const;
};

}  // namespace cubinet::test
