// A user's project, built against a package that was installed and then moved.
// Its source, build and package folders all have a space in their names.
#pragma once

#include "core/bundle.h"
#include "harness/workspace.h"

namespace cubinet::test {

class Project : public Workspace {
 protected:
  void SetUp() override;

  void install(const Arguments& options = {}) const;
  fs::path prefix() const { return path("moved prefix"); }
  fs::path source(const fs::path& name) const { return path("my project") / name; }
  fs::path built(const fs::path& name) const { return path("my build") / name; }

  // `body` follows find_package(cubinet).
  void write_project(const std::string& languages, const std::string& body) const;
  // Adds `app`, from `main`, which opens the bundle `ops` and prints its bytes.
  void write_app_project(const std::string& languages, const std::string& body,
                         const std::string& main = "main.c") const;

  Outcome configure(Arguments options = {}, const Environment& environment = {}) const;
  Outcome build() const;
  // Builds, and returns the manifest that `app` then holds. Throws if either fails.
  Manifest build_and_run() const;

  fs::path cmake = CMAKE_PROGRAM;
  std::string generator = "Ninja";
};

// Of the first module's first variant.
Arguments targets_of(const Manifest& manifest);
Arguments kernels_of(const Manifest& manifest, size_t image = 0);

}  // namespace cubinet::test
