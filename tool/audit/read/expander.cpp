#include "audit/read/expander.h"

#include <condition_variable>
#include <mutex>

namespace cubinet::audit {
namespace {

constexpr uint64_t ordinary_image = uint64_t{4} << 20;
constexpr uint64_t all_large_images = uint64_t{96} << 20;  // or one alone, of any size

struct LargeImages {
  std::mutex mutex;
  std::condition_variable freed;
  uint64_t size = 0;
};

LargeImages& large_images() {
  static LargeImages shared;
  return shared;
}

}  // namespace

formats::Bytes Expander::image_of(const formats::FatbinEntry& entry) {
  if (entry.stored.view().data() != expanded_from_) {
    const uint64_t size = std::min(entry.payload_size(), formats::max_image_size);
    budget_.spend(size);
    const bool is_in_place = entry.traits.compression == Compression::none;
    payload_ = formats::expand_payload(entry, buffer_for(is_in_place ? 0 : size));
    expanded_from_ = entry.part ? entry.stored.view().data() : nullptr;
  }
  return formats::image_in_payload(entry, payload_);
}

std::string& Expander::buffer_for(uint64_t size) {
  thread_local std::string ordinary;
  if (size <= reserved_ && reserved_ != 0) return large_;
  if (size <= ordinary_image) return ordinary;
  release();
  LargeImages& all = large_images();
  std::unique_lock lock(all.mutex);
  all.freed.wait(lock, [&] { return all.size == 0 || all.size + size <= all_large_images; });
  all.size += reserved_ = size;
  return large_;
}

void Expander::release() {
  if (reserved_ == 0) return;
  std::string().swap(large_);
  LargeImages& all = large_images();
  const std::scoped_lock lock(all.mutex);
  all.size -= std::exchange(reserved_, 0);
  all.freed.notify_all();
}

}  // namespace cubinet::audit
