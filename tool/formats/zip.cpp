#include "formats/zip.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <cerrno>

#include "util/interrupt.h"
#include "util/text.h"

namespace cubinet::formats {
namespace {

struct ZipEntry {
  explicit ZipEntry(unzFile zip) {
    const auto ask = [&] {
      if (unzGetCurrentFileInfo64(zip, &info, name.data(), name.size(), nullptr, 0, nullptr, 0) !=
          UNZ_OK)
        throw FormatError("its zip directory is damaged");
    };
    ask();
    name.resize(info.size_filename);
    ask();
  }

  unz_file_info64 info{};
  std::string name;
};

}  // namespace

ZipReader::ZipReader(const fs::path& path) : zip_(unzOpen64(path.c_str()), unzClose) {
  if (!zip_) throw FormatError("it is not a whole zip archive");
  unz_global_info64 info{};
  if (unzGetGlobalInfo64(zip_.get(), &info) == UNZ_OK && info.number_entry > most_zip_members)
    throw UnknownFormat(fmt::format("it has more than {} members", most_zip_members));
}

std::optional<ZipMember> ZipReader::next() {
  const int status =
      std::exchange(has_begun_, true) ? unzGoToNextFile(zip_.get()) : unzGoToFirstFile(zip_.get());
  if (status == UNZ_END_OF_LIST_OF_FILE) return std::nullopt;
  if (status != UNZ_OK) throw FormatError("its zip directory is damaged");
  ZipEntry entry(zip_.get());
  return ZipMember{std::move(entry.name), entry.info.uncompressed_size};
}

void ZipReader::read(const PieceSink& sink) const { pour(false, sink); }

void ZipReader::pour(bool as_stored, const PieceSink& sink) const {
  const ZipEntry entry(zip_.get());
  const auto require = [&](bool holds, std::string_view otherwise) {
    if (!holds) throw FormatError(fmt::format("its member `{}` {}", entry.name, otherwise));
  };
  const uLong method = entry.info.compression_method;
  if (method != 0 && method != Z_DEFLATED)
    throw UnknownFormat("it is compressed with something other than deflate");
  require(unzOpenCurrentFile2(zip_.get(), nullptr, nullptr, as_stored ? 1 : 0) == UNZ_OK,
          "has a damaged header");

  std::string buffer(size_t{64} * 1024, '\0');
  for (int count = 0;
       (count = unzReadCurrentFile(zip_.get(), buffer.data(), buffer.size())) != 0;) {
    throw_if_interrupted();
    require(count > 0, "is damaged");
    sink({buffer.data(), static_cast<size_t>(count)});
  }
  require(unzCloseCurrentFile(zip_.get()) == UNZ_OK, "does not match its checksum");
}

ZipWriter::ZipWriter(const AtomicFile& file)
    : path_(file.path()),
      zip_(zipOpen64(file.temporary_path().c_str(), APPEND_STATUS_CREATE),
           [](zipFile zip) { return zipClose(zip, nullptr); }) {
  check(zip_ != nullptr);
}

void ZipWriter::check(bool worked) const {
  if (!worked) throw_write_error(path_, errno);
}

void ZipWriter::start_like(const ZipReader& reader, std::optional<uint64_t> new_size) {
  constexpr uLong utf8_name = 0x800;
  constexpr uint64_t needs_zip64 = 0xf000'0000;  // with room for deflate to expand the data
  constexpr int memory_level = 8;
  const ZipEntry entry(reader.zip_.get());
  const unz_file_info64& old = entry.info;
  const zip_fileinfo info{
      .dosDate = old.dosDate, .internal_fa = old.internal_fa, .external_fa = old.external_fa};
  const uint64_t size = new_size.value_or(std::max(old.uncompressed_size, old.compressed_size));
  check(zipOpenNewFileInZip4_64(zip_.get(), entry.name.c_str(), &info, nullptr, 0, nullptr, 0,
                                nullptr, static_cast<int>(old.compression_method),
                                Z_DEFAULT_COMPRESSION, new_size ? 0 : 1, -MAX_WBITS, memory_level,
                                Z_DEFAULT_STRATEGY, nullptr, 0, old.version, old.flag & utf8_name,
                                size >= needs_zip64 ? 1 : 0) == ZIP_OK);
}

void ZipWriter::write(std::string_view bytes) {
  check(zipWriteInFileInZip(zip_.get(), bytes.data(), bytes.size()) == ZIP_OK);
}

void ZipWriter::copy(const ZipReader& reader) {
  start_like(reader, std::nullopt);
  reader.pour(true, std::bind_front(&ZipWriter::write, this));
  const ZipEntry entry(reader.zip_.get());
  check(zipCloseFileInZipRaw64(zip_.get(), entry.info.uncompressed_size, entry.info.crc) == ZIP_OK);
}

void ZipWriter::replace(const ZipReader& reader, const InputFile& contents) {
  start_like(reader, contents.size());
  contents.stream(contents.size(), std::bind_front(&ZipWriter::write, this));
  check(zipCloseFileInZip(zip_.get()) == ZIP_OK);
}

void ZipWriter::close() { check(zipClose(zip_.release(), nullptr) == ZIP_OK); }

}  // namespace cubinet::formats
