// Tells whether two builds, on other machines or with other toolkits, had the same sources.
//
// A shard must vouch for sources that it does not compile, and preprocessing them all would
// undo the gain of sharding. So `#include` lines are followed through the user's own folders,
// whatever conditions they stand under. Only contents count, never paths.
#pragma once

#include <map>

#include "compile/cache/header_names.h"
#include "compile/job.h"
#include "util/hash.h"

namespace cubinet::bundle {

class SourceDigests {
 public:
  // Of the job's source, and of every header that it may take from beside itself or
  // from a folder that the flags name. The toolkit's headers are left out.
  std::string of(const compile::CompileJob& job, const std::string& source);

  // All that was read so far.
  std::vector<std::string> files() const;

 private:
  struct File {
    Digest digest;
    compile::Names headers;
  };

  // Null if there is no such file.
  const File* read(const fs::path& path);

  std::map<std::string, const File*> spellings_;
  std::map<std::string, File> files_;  // by canonical path
};

}  // namespace cubinet::bundle
