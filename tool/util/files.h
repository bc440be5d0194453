// Reading and writing files. Failures throw Error with the path, the cause and a fix.
// Bytes travel as std::string and std::string_view throughout the tool.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cubinet::inline util {

namespace fs = std::filesystem;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

[[noreturn]] void throw_read_error(const fs::path& path, int error_number);
[[noreturn]] void throw_write_error(const fs::path& path, int error_number);

// Returns false and leaves errno set on failure.
bool write_all(int descriptor, std::string_view bytes);

// Reads pipes too.
std::string read_file(const fs::path& path);
std::optional<std::string> try_read_file(const fs::path& path);
std::string read_standard_input();
// The paths in a folder, sorted; none if it cannot be read.
std::vector<fs::path> list_folder(const fs::path& folder);
// Also through links, and for a file that is not there yet. Devices and pipes can be shared.
bool is_same_file(const fs::path& a, const fs::path& b);

// A regular file, mapped for reading.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  MappedFile& operator=(MappedFile&&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }
  // Takes the pages, or those around a part, out of memory. They come back if read again.
  void release() const { release(bytes_); }
  void release(std::string_view part) const;

 private:
  std::string_view bytes_;
};

// Output that appears whole at commit(), or not at all. Missing folders are made.
// A symbolic link is written through; a device or pipe is written directly.
class AtomicFile {
 public:
  // Durable output survives a power cut; checksummed cache entries need not.
  enum class Durability { durable, quick };

  explicit AtomicFile(fs::path path, Durability durability = Durability::durable);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

 private:
  fs::path path_;
  fs::path temporary_;
  Descriptor file_;
  Durability durability_;
};

void write_file(const fs::path& path, std::string_view bytes,
                AtomicFile::Durability durability = AtomicFile::Durability::durable);
// Leaves an identical file untouched, so that build systems see no change.
void write_file_if_changed(const fs::path& path, std::string_view bytes);

// A private folder under TMPDIR, removed with its contents.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

}  // namespace cubinet::inline util
