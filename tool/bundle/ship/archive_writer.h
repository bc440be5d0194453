// Writes a sealed archive through libarchive. Its bytes depend on the members alone.
#pragma once

#include <exception>
#include <memory>
#include <string>

#include "bundle/ship/seal.h"
#include "util/sha256.h"

struct archive;

namespace cubinet::bundle {

// The file appears whole at commit(), or not at all. Throws Error.
class ArchiveWriter : NonCopyable {
 public:
  ArchiveWriter(const fs::path& path, PackageFormat format);
  ~ArchiveWriter();

  // `name` is ASCII, which reads the same in every locale.
  void start_member(const std::string& name, uint64_t size);
  void write(std::string_view bytes);
  // Returns the file's SHA-256.
  std::string commit();

 private:
  void open();
  void check(bool worked) const;
  void emit(std::string_view bytes);

  fs::path path_;
  PackageFormat format_;
  AtomicFile file_;
  Sha256 sum_;
  std::string held_back_;  // what the seal replaces, if nothing follows
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace cubinet::bundle
