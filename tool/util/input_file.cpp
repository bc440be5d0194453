#include "util/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "util/interrupt.h"

namespace cubinet::inline util {

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(fs::path path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0) throw_read_error(path_, errno);
  if (!S_ISREG(status.st_mode)) throw_read_error(path_, S_ISDIR(status.st_mode) ? EISDIR : ESPIPE);
  size_ = status.st_size;
}

std::string InputFile::read(uint64_t offset, size_t count) const {
  std::string bytes(std::min<uint64_t>(count, size_ - std::min(offset, size_)), '\0');
  for (size_t done = 0; done < bytes.size();) {
    throw_if_interrupted();
    const ssize_t more =
        pread(file_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (more == 0) throw_read_error(path_, ENODATA);  // it has shrunk
    if (more < 0 && errno != EINTR) throw_read_error(path_, errno);
    done += std::max<ssize_t>(more, 0);
  }
  return bytes;
}

void InputFile::stream(uint64_t count, const PieceSink& sink) const {
  constexpr uint64_t piece_size = 120 * 1024;  // small enough for malloc to reuse
  for (uint64_t at = 0; at < count; at += piece_size)
    sink(read(at, std::min(piece_size, count - at)));
}

}  // namespace cubinet::inline util
