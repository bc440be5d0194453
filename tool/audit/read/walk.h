// Walks one input file down through its archives to the files that hold device code.
#pragma once

#include <atomic>
#include <chrono>

#include "audit/read/inputs.h"
#include "audit/read/layers.h"
#include "util/files.h"
#include "util/terminal.h"

namespace cubinet::audit {

// A progress line that changes a few times a second, and not at all on a short input.
class ThrottledProgress {
 public:
  // True if it is time to call show(). Safe from any thread.
  bool due();
  void show(std::string_view line) const { progress_.show(line); }

 private:
  using Clock = std::chrono::steady_clock;

  Progress progress_;
  std::atomic<Clock::time_point> next_ = Clock::now() + std::chrono::milliseconds(300);
};

// By the whole path, or its last part.
bool matches_any(const std::string& path, const std::vector<std::string>& globs);

// What describes other files is read all the same, or `--exclude '*.json'` would change verdicts.
bool is_excluded(const std::vector<std::string>& trail, const ReadOptions& options);

// A file with nothing in it can only be known by its name.
bool is_named_like_library(std::string_view path);
// These travel with the other files until a container's layers have been applied.
FoundFile empty_library(std::vector<std::string> trail, std::string clause);
bool is_empty_library(const FoundFile& file);

struct FileContents {
  Found found;            // the locations of the file itself are left to the caller
  MemberSummary summary;  // since the file may be a layer in a folder that holds a container image
};

// Throws Error if the file cannot be read.
FileContents walk(const fs::path& path, const ReadOptions& options, ThrottledProgress& progress);

}  // namespace cubinet::audit
