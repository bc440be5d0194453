// Copies a zip archive with some members replaced, through minizip.
//
// libarchive would compress every member again, and would put each one's size after its data,
// which PyPI refuses in a wheel.
#pragma once

#include <memory>
#include <optional>

#include "formats/bytes.h"
#include "util/files.h"

namespace cubinet::formats {

// minizip does not write the zip64 record that more would need.
inline constexpr size_t most_zip_members = 65'534;

struct ZipMember {
  std::string name;  // a folder's ends with a slash
  uint64_t size = 0;
};

// Is at one member at a time. Throws FormatError, or UnknownFormat for what cannot be copied.
class ZipReader {
 public:
  explicit ZipReader(const fs::path& path);

  // Nothing at the end.
  std::optional<ZipMember> next();
  // Also checks the member's checksum.
  void read(const PieceSink& sink) const;

 private:
  friend class ZipWriter;

  void pour(bool as_stored, const PieceSink& sink) const;

  std::unique_ptr<void, int (*)(void*)> zip_;
  bool has_begun_ = false;
};

// Each member gets the name, time and mode of the reader's. So the bytes depend on nothing else.
class ZipWriter {
 public:
  explicit ZipWriter(const AtomicFile& file);

  void copy(const ZipReader& reader);
  void replace(const ZipReader& reader, const InputFile& contents);
  void close();

 private:
  void start_like(const ZipReader& reader, std::optional<uint64_t> new_size);
  void write(std::string_view bytes);
  void check(bool worked) const;

  fs::path path_;
  std::unique_ptr<void, int (*)(void*)> zip_;
};

}  // namespace cubinet::formats
