#include "bundle/ship/archive_writer.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>

#include "bundle/codes.h"
#include "util/text.h"

namespace cubinet::bundle {
namespace {

// 30 December 1979. Zip's times are local, but this is before its first day in every time
// zone, and so is written as that day. Zero would do that too, but GNU tar warns of it.
constexpr time_t fixed_time = 315'360'000;

}  // namespace

ArchiveWriter::ArchiveWriter(const fs::path& path, PackageFormat format)
    : path_(path), format_(format), file_(path), archive_(archive_write_new(), archive_write_free) {
  if (!archive_) throw std::bad_alloc();
  open();
}

// Freeing an archive would otherwise pad its unfinished member to the full size.
ArchiveWriter::~ArchiveWriter() { archive_write_fail(archive_.get()); }

// A warning counts as a failure: it is how libarchive says that it would run another program.
void ArchiveWriter::open() {
  archive* handle = archive_.get();
  const auto set = [&](int status) { check(status == ARCHIVE_OK); };
  set(format_ == PackageFormat::zip ? archive_write_set_format_zip(handle)
                                    : archive_write_set_format_pax_restricted(handle));
  if (format_ == PackageFormat::tar_zst) set(archive_write_add_filter_zstd(handle));
  if (format_ == PackageFormat::tar_gz) {
    set(archive_write_add_filter_gzip(handle));
    set(archive_write_set_filter_option(handle, "gzip", "timestamp", nullptr));
  }
  set(archive_write_set_bytes_per_block(handle, 0));  // no padding after the compressed data

  // An exception cannot pass through C, so it waits in `failure_`.
  const auto receive = [](archive*, void* self, const void* data, size_t size) -> la_ssize_t {
    ArchiveWriter& writer = *static_cast<ArchiveWriter*>(self);
    try {
      writer.emit({static_cast<const char*>(data), size});
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      writer.failure_ = std::current_exception();
      return -1;
    }
  };
  set(archive_write_open(handle, this, nullptr, receive, nullptr));
}

void ArchiveWriter::check(bool worked) const {
  if (failure_) std::rethrow_exception(failure_);
  if (worked) return;
  const char* reason = archive_error_string(archive_.get());
  throw_error(code::cannot_pack,
              fmt::format("libarchive cannot write `{}`: {}", path_,
                          reason ? reason : "it gives no reason"),
              "try another format, or a libarchive built with zlib and zstd");
}

void ArchiveWriter::emit(std::string_view bytes) {
  held_back_ += bytes;
  const size_t count =
      held_back_.size() - std::min(held_back_.size(), bytes_replaced_by_seal(format_));
  const std::string_view ready(held_back_.data(), count);
  sum_.add(ready);
  file_.write(ready);
  held_back_.erase(0, count);
}

void ArchiveWriter::start_member(const std::string& name, uint64_t size) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                       archive_entry_free);
  if (!entry) throw std::bad_alloc();
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_size(entry.get(), static_cast<la_int64_t>(size));
  archive_entry_set_mtime(entry.get(), fixed_time, 0);
  check(archive_write_header(archive_.get(), entry.get()) == ARCHIVE_OK);
}

void ArchiveWriter::write(std::string_view bytes) {
  check(
      std::cmp_equal(archive_write_data(archive_.get(), bytes.data(), bytes.size()), bytes.size()));
}

std::string ArchiveWriter::commit() {
  check(archive_write_close(archive_.get()) == ARCHIVE_OK);
  const std::string seal = make_seal(format_, sum_.hex());
  file_.write(seal);
  file_.commit();
  return sum_.add(seal).hex();
}

}  // namespace cubinet::bundle
