#include "loader/storage.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>

#include "core/checksum.h"
#include "loader/failure.h"

namespace cubinet::loader {
namespace {

std::atomic<Decoder> installed_decoder = nullptr;

}  // namespace

// The shared runtime may outlive a plugin that brought the decoder, so that stays loaded.
void set_decoder(Decoder decoder) noexcept {
  Dl_info ours{};
  Dl_info theirs{};
  if (dladdr(&installed_decoder, &ours) != 0 &&
      dladdr(reinterpret_cast<void*>(decoder), &theirs) != 0 && theirs.dli_fbase != ours.dli_fbase)
    dlopen(theirs.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  installed_decoder = decoder;
}

// Address space for the whole file. Only the parts that are fetched take memory.
class Storage::File {
 public:
  explicit File(const char* path) : path_(path) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (bytes_) munmap(bytes_, size_);
    if (descriptor_ >= 0) close(descriptor_);
  }

  const char* path() const { return path_.c_str(); }

  // Returns all of the file, of which the head has been fetched.
  std::string_view open_and_fetch_head() {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status{};
    if (descriptor_ < 0 || fstat(descriptor_, &status) != 0) refuse_with_errno();
    if (!S_ISREG(status.st_mode)) refuse("it is not a regular file");
    if (status.st_size == 0) return {};

    size_ = status.st_size;
    void* space = mmap(nullptr, size_, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (space == MAP_FAILED) refuse_with_errno();
    bytes_ = static_cast<char*>(space);

    const std::string_view all(bytes_, size_);
    fetch(all.substr(0, bundle_format::header_size));
    if (all.size() >= bundle_format::header_size && all.starts_with(bundle_format::magic))
      fetch(all.substr(bundle_format::header_size,
                       load_little_endian<uint64_t>(&all[bundle_format::manifest_size_at])));
    return all;
  }

  // What the file has lost since it was opened is left for the checksum to find.
  void fetch(std::string_view part) {
    while (!part.empty()) {
      const off_t offset = part.data() - bytes_;
      const ssize_t count = pread(descriptor_, bytes_ + offset, part.size(), offset);
      if (count == 0) return;
      if (count < 0 && errno != EINTR) refuse_with_errno();
      part.remove_prefix(std::max<ssize_t>(count, 0));
    }
  }

 private:
  [[noreturn]] void refuse(std::string_view reason) const {
    fail(CUBINET_ERROR_FILE, {"cannot read `", path_, "`: ", reason},
         {"give the path of a readable file that `cubinet build` wrote"});
  }
  [[noreturn]] void refuse_with_errno() const { refuse(std::generic_category().message(errno)); }

  std::string path_;
  int descriptor_ = -1;
  char* bytes_ = nullptr;
  size_t size_ = 0;
};

Storage::Storage(const char* path)
    : label_(join({"`", path, "`"})), file_(std::make_unique<File>(path)) {
  try {
    view_.emplace(file_->open_and_fetch_head());
  } catch (const BundleError& error) {
    refuse(error);
  }
  find_decoder();
}

Storage::Storage(std::string_view bytes) : label_("the bundle in memory") {
  try {
    view_.emplace(bytes);
  } catch (const BundleError& error) {
    refuse(error);
  }
  find_decoder();
}

Storage::Storage(std::string_view head, std::string_view payload) : label_("the embedded bundle") {
  try {
    view_.emplace(head, payload);
  } catch (const BundleError& error) {
    refuse(error);
  }
  find_decoder();
}

Storage::~Storage() = default;

const char* Storage::path() const { return file_ ? file_->path() : ""; }

// At opening, so that a machine without a GPU shows the mistake too.
void Storage::find_decoder() {
  decoder_ = installed_decoder;
  if (decoder_ == nullptr && manifest().storage == cubinet::Storage::compact)
    fail(CUBINET_ERROR_NO_DECODER,
         {"cannot use ", label_, ": it has compact storage, and the decoder is not linked"},
         {"link cubinet::decoder, or without CMake put `-u cubinet_decoder -lcubinet_decoder "
          "-lzstd` before `-lcubinet`; or build the bundle with `--storage standard`"});
}

ExpandedFatbin Storage::expand(const Image& image) const {
  if (!file_) return expand_image(*view_, image, decoder_);
  const std::scoped_lock lock(fetching_);
  for (const Image* needed = &image; needed; needed = view_->base_of(*needed))
    file_->fetch(view_->payload().substr(needed->offset, needed->size));
  return expand_image(*view_, image, decoder_);
}

const void* Storage::fatbin(const Image& image, ExpandedFatbin& scratch) const {
  try {
    if (image.expansion) {
      scratch = expand(image);
      return scratch.bytes.data();
    }
    if (file_) file_->fetch(view_->payload().substr(image.offset, image.size));
    const std::string_view bytes = view_->stored(image);
    if (reinterpret_cast<uintptr_t>(bytes.data()) % bundle_format::alignment == 0)
      return bytes.data();
    scratch.memory = std::make_unique_for_overwrite<char[]>(bytes.size());
    bytes.copy(scratch.memory.get(), bytes.size());
    return scratch.memory.get();
  } catch (const BundleError& error) {
    refuse(error);
  }
}

void Storage::refuse(const BundleError& error) const {
  const bool is_newer = error.kind() == BundleError::Kind::newer_format;
  fail(is_newer ? CUBINET_ERROR_NEWER_BUNDLE : CUBINET_ERROR_BAD_BUNDLE,
       {"cannot use ", label_, ": ", error.what()}, {error.remedy()});
}

}  // namespace cubinet::loader
