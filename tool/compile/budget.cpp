#include "compile/budget.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <chrono>

#include "util/hash.h"
#include "util/interrupt.h"
#include "util/jobs.h"
#include "util/settings.h"
#include "util/text.h"

namespace cubinet::compile {
namespace {

// cicc on a template-heavy file takes about this much.
constexpr uint64_t memory_per_job = uint64_t{3} << 29;
constexpr std::chrono::milliseconds shortest_pause(5);
constexpr std::chrono::milliseconds longest_pause(40);

std::optional<uint64_t> number_in(const char* file, std::string_view label) {
  const std::string text = try_read_file(file).value_or("");
  const std::string_view rest = text_after(text, label);
  uint64_t number = 0;
  const auto parsed = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  return parsed.ec == std::errc() ? std::optional(number) : std::nullopt;
}

size_t jobs_for_this_machine() {
  if (const std::optional<size_t> jobs = settings().jobs()) return *jobs;
  uint64_t memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  memory = std::min(memory, number_in("/sys/fs/cgroup/memory.max", "").value_or(memory));
  return std::clamp<size_t>(memory / memory_per_job, 1, default_job_count());
}

bool memory_is_short() {
  const auto available_kib = number_in("/proc/meminfo", "MemAvailable:");
  return available_kib && *available_kib * 1024 < memory_per_job;
}

// Machines that share a cache over the network each lock a range of their own.
off_t first_slot_of_this_machine() {
  static const uint64_t machine =
      digest_of(try_read_file("/proc/sys/kernel/random/boot_id").value_or("")).low;
  return static_cast<off_t>(machine % 1'000'000'007 * 1'000'000);
}

}  // namespace

Budget::Budget(fs::path cache_folder, size_t jobs)
    : cache_folder_(std::move(cache_folder)), jobs_(jobs != 0 ? jobs : jobs_for_this_machine()) {}

std::optional<Descriptor> Budget::try_lock_slot() const {
  Descriptor file;
  if (!cache_folder_.empty()) {
    make_folders(cache_folder_);
    file = Descriptor(open((cache_folder_ / "slots").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  }
  // The first slot is always open, so that some process makes progress.
  const size_t open_slots = memory_is_short() ? 1 : jobs_;
  for (size_t slot = 0; slot < open_slots; ++slot) {
    struct flock lock{.l_type = F_WRLCK,
                      .l_whence = SEEK_SET,
                      .l_start = first_slot_of_this_machine() + static_cast<off_t>(slot),
                      .l_len = 1};
    if (fcntl(file.get(), F_OFD_SETLK, &lock) == 0) return file;
    // With no way to count other processes, run one stage at a time, as nvcc does.
    if (errno != EAGAIN && errno != EACCES)
      return running_ == 0 ? std::optional(Descriptor()) : std::nullopt;
  }
  return std::nullopt;
}

Budget::Lease::Lease(Budget& budget) : budget_(budget) {
  const std::scoped_lock first_in_line(budget_.queue_);
  std::unique_lock lock(budget_.mutex_);
  for (auto pause = shortest_pause;; pause = std::min(2 * pause, longest_pause)) {
    // Only other processes' slots need polling.
    budget_.released_.wait(lock, [&] { return budget_.running_ < budget_.jobs_; });
    throw_if_interrupted();
    if (try_acquire()) return;
    budget_.released_.wait_for(lock, pause);
  }
}

// Takes a slot and a token, or neither.
bool Budget::Lease::try_acquire() {
  auto slot = budget_.try_lock_slot();
  if (!slot) return false;
  if (budget_.jobserver_ && budget_.free_job_in_use_) {
    token_ = budget_.jobserver_->try_take();
    if (!token_) return false;
  }
  slot_ = std::move(*slot);
  budget_.free_job_in_use_ = true;
  ++budget_.running_;
  return true;
}

Budget::Lease::~Lease() {
  const std::scoped_lock lock(budget_.mutex_);
  slot_ = Descriptor();
  if (token_)
    budget_.jobserver_->give_back(*token_);
  else
    budget_.free_job_in_use_ = false;
  --budget_.running_;
  budget_.released_.notify_all();
}

}  // namespace cubinet::compile
