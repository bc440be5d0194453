// Builds small environments and container images from the samples.
#pragma once

#include "audit/fixture.h"

namespace cubinet::test {

class Environments : public Audit {
 protected:
  // Links the samples `NAME.o` into a library. `flags` may name other libraries.
  void link(const fs::path& library, const Arguments& modules, const Arguments& flags = {}) const;
  // A library without kernels that defines these functions, under its file's name.
  void provide(const fs::path& library, const Arguments& functions = {},
               const Arguments& flags = {}) const;
  // One that calls them.
  void call(const fs::path& library, const Arguments& functions, const Arguments& flags) const;

  // Records files under `site`, as pip does. With a URL, as it does for `pip install PATH`.
  void install(const std::string& name, const std::string& version, const Arguments& files,
               const fs::path& site = "env", const std::string& url = {}) const;
  // A library with these modules, in an environment that has another package too.
  void install_library(const std::string& name, const Arguments& modules) const;

  // An OCI layout whose layers are these tar archives. Returns the image's folder.
  std::string image(const std::string& name, const Arguments& layers,
                    const Arguments& variables = {}, const std::string& cpu = "amd64") const;
  // Returns the name of a tar archive with what is in the folder.
  std::string layer(const std::string& folder) const;

  // Every error's first line.
  Arguments errors(const Arguments& arguments) const;

 private:
  std::string add_blob(const std::string& image, const std::string& type,
                       const std::string& bytes) const;
};

}  // namespace cubinet::test
