// Writes the modules of anything that the auditor reads as files for NVIDIA's tools,
// those that cuobjdump itself cannot find included.
#pragma once

#include "audit/read/inputs.h"
#include "util/files.h"

namespace cubinet::audit {

struct ExtractedFile {
  fs::path path;
  std::string module;  // its name, if it has one
  std::string source;  // a bundle's source file, or else the file that held it
  std::vector<std::string> targets;
};

struct Extraction {
  std::vector<ExtractedFile> files;
  std::vector<fs::path> manifests;
  std::vector<Diagnostic> diagnostics;  // about what could not be read
};

// A bundle's images become MODULE.TARGET.fatbin, and any other module FILE.NUMBER.fatbin,
// or `.cubin`, `.ptx` or `.tileir` if it was bare. Throws Error, having written nothing, for
// damaged input.
Extraction extract_modules(const std::string& input, ReadOptions options, const fs::path& folder);

}  // namespace cubinet::audit
