// A regular file, read in pieces so that its size does not matter.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "util/files.h"

namespace cubinet::inline util {

using PieceSink = std::function<void(std::string_view)>;

class InputFile {
 public:
  // All of these throw Error.
  explicit InputFile(fs::path path);

  const fs::path& path() const { return path_; }
  uint64_t size() const { return size_; }
  int descriptor() const { return file_.get(); }

  // Less than `count` only at the end of the file.
  std::string read(uint64_t offset, size_t count) const;
  // Gives the first `count` bytes, in pieces whose bounds depend on nothing else.
  void stream(uint64_t count, const PieceSink& sink) const;

 private:
  fs::path path_;
  Descriptor file_;
  uint64_t size_ = 0;
};

}  // namespace cubinet::inline util
