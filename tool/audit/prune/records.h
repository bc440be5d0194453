// Keeps true the hashes and sizes that pip, conda and dpkg have recorded.
#pragma once

#include "audit/prune/folder.h"
#include "util/sha256.h"

namespace cubinet::audit {

// A line of a wheel's RECORD, without its end.
class RecordLine {
 public:
  explicit RecordLine(std::string path) : path_(std::move(path)) {}

  RecordLine& add(std::string_view bytes);
  RecordLine& add_file(const fs::path& path);
  std::string text() const;
  std::string without_hash() const;

 private:
  std::string path_;
  Sha256 hash_;
  uint64_t size_ = 0;
};

// Replaces each record in the folder that lists a replaced file. Throws Error.
void update_records(Folder& folder);

}  // namespace cubinet::audit
