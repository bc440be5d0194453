// Joins shards into the bundle that one build would have written, and joins the builds
// of several toolkits into one bundle.
//
// Each build keeps its own variants, and each image its own traits, so the loader judges
// an image as it did before. The order of the inputs never matters. Images pass through
// one at a time, so memory does not grow with the payload.
#pragma once

#include "core/manifest.h"
#include "util/diagnostic.h"
#include "util/files.h"

namespace cubinet::bundle {

struct MergeRequest {
  std::vector<fs::path> inputs;
  fs::path output;
  std::string name;                // if empty: the inputs' own, or else the output's stem
  std::optional<Storage> storage;  // if not set: the inputs' own
  fs::path header;                 // the typed header to write, if any
  std::string header_name;         // if empty: the bundle's
  bool allow_other_sources = false;
};

struct MergedBuild {
  std::vector<std::string> toolkits;
  size_t shards = 0;  // zero for a whole bundle
  size_t images = 0;
};

struct Merged {
  std::string name;
  Storage storage = Storage::standard;
  std::vector<MergedBuild> builds;
  std::vector<Diagnostic> warnings;
};

// Throws Error, with Exit::finding if the inputs do not belong together.
Merged merge_bundles(const MergeRequest& request);

}  // namespace cubinet::bundle
