#include "bundle/ship/package_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include <memory>

#include "bundle/codes.h"
#include "bundle/ship/contents.h"
#include "util/interrupt.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

constexpr size_t piece_size = size_t{128} * 1024;
constexpr size_t most_members = 100'000;

PackageFormat format_of(const InputFile& file) {
  if (const auto format = package_format_of(file.read(0, 4))) return *format;
  throw as_finding({.code = code::bad_package,
                    .problem = fmt::format("`{}` does not start as a package does", file.path()),
                    .helps = {"give a file that `cubinet pack` wrote, or copy it again"}});
}

class Archive {
 public:
  Archive(const InputFile& file, PackageFormat format) : path_(file.path()) {
    if (!archive_) throw std::bad_alloc();
    archive* handle = archive_.get();
    // A warning is how libarchive says that it would run another program.
    if (format == PackageFormat::tar_zst) check(archive_read_support_filter_zstd(handle));
    if (format == PackageFormat::tar_gz) check(archive_read_support_filter_gzip(handle));
    check(format == PackageFormat::zip ? archive_read_support_format_zip_seekable(handle)
                                       : archive_read_support_format_tar(handle));
    if (lseek(file.descriptor(), 0, SEEK_SET) != 0) throw_read_error(path_, errno);
    check(archive_read_open_fd(handle, file.descriptor(), piece_size));
  }

  // Null at the end.
  archive_entry* next() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    if (status == ARCHIVE_EOF) return nullptr;
    check(status);
    return entry;
  }

  void stream(const PieceSink& sink) {
    while (true) {
      throw_if_interrupted();
      const la_ssize_t count = archive_read_data(archive_.get(), piece_.data(), piece_.size());
      if (count == 0) return;
      if (count < 0) check(ARCHIVE_FATAL);
      sink({piece_.data(), static_cast<size_t>(count)});
    }
  }

 private:
  void check(int status) const {
    if (status == ARCHIVE_OK) return;
    const char* reason = archive_error_string(archive_.get());
    throw as_finding({.code = code::bad_package,
                      .problem = fmt::format("libarchive cannot read `{}`: {}", path_,
                                             reason ? reason : "it gives no reason"),
                      .helps = {"give a file that `cubinet pack` wrote"}});
  }

  fs::path path_;
  std::string piece_ = std::string(piece_size, '\0');
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

}  // namespace

PackageReader::PackageReader(const fs::path& path)
    : file_(path), format_(format_of(file_)), sha256_(check_seal(file_, format_)) {}

PackageReader::Summary PackageReader::read(const OpenMember& open) const {
  Archive archive(file_, format_);
  PackageContents contents;
  std::string folder;
  while (archive_entry* entry = archive.next()) {
    const char* spelled = archive_entry_pathname(entry);
    const std::string name = spelled ? spelled : "";
    const auto refusal = [&](std::string_view reason) {
      return as_finding(
          {.code = code::unsafe_member,
           .problem = fmt::format("member `{}` of `{}` {}", name, file_.path(), reason),
           .helps = {"`cubinet pack` writes no such member: do not unpack this file"}});
    };
    if (!is_plain_path(name)) throw refusal("is not a plain relative path");
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry))
      throw refusal("is not a regular file");
    if (folder.empty()) folder = name.substr(0, name.find('/'));
    if (!name.starts_with(folder + '/')) throw refusal("lies outside the package's folder");
    const std::string path = name.substr(folder.size() + 1);
    if (contents.has(path)) throw refusal("comes twice");
    if (contents.count() == most_members) throw refusal("is one of too many");

    const PieceSink copy = open ? open(name) : [](std::string_view) {};
    contents.add(path, [&](const PieceSink& sum) {
      archive.stream([&](std::string_view piece) {
        sum(piece);
        copy(piece);
      });
    });
  }
  contents.require_intact(file_.path());
  return {folder, contents.count()};
}

}  // namespace cubinet::bundle
