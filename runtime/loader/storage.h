// Where a bundle's bytes are: the caller's memory, or a file that is read as needed.
//
// A file is read and never mapped. A mapping would kill the process with SIGBUS if a
// deployment overwrote the file in place; a read gives a checksum error instead.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "core/expansion.h"

namespace cubinet::loader {

void set_decoder(Decoder decoder) noexcept;

class Storage {
 public:
  // These throw Failure, as does fatbin().
  explicit Storage(const char* path);
  explicit Storage(std::string_view bytes);
  Storage(std::string_view head, std::string_view payload);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  const Manifest& manifest() const { return view_->manifest(); }
  // Empty for a bundle in memory.
  const char* path() const;

  // Checked against its checksum and aligned for the driver, in `scratch` if need be.
  // One thread at a time for each image.
  const void* fatbin(const Image& image, ExpandedFatbin& scratch) const;

 private:
  class File;

  void find_decoder();
  ExpandedFatbin expand(const Image& image) const;
  [[noreturn]] void refuse(const BundleError& error) const;

  std::string label_;
  std::unique_ptr<File> file_;
  std::optional<BundleView> view_;
  Decoder decoder_ = nullptr;
  mutable std::mutex fetching_;  // compact images share bytes, which a fetch writes
};

}  // namespace cubinet::loader
