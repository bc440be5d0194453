#include "core/expansion.h"

#include <new>

#include "core/checksum.h"

namespace cubinet {
namespace {

[[noreturn]] void refuse(const Image& image) {
  throw BundleError(BundleError::Kind::damaged,
                    "its " + to_string(image.traits.target) +
                        " image does not expand to what its manifest describes");
}

// Refuses a size that the frame cannot give, before any memory is taken for it.
size_t plausible_size(const Image& image) {
  if (image.fatbin_size() > image.size * best_zstd_ratio) refuse(image);
  return image.fatbin_size();
}

// Fills the memory before `end`. zstd is fastest when the base lies just before its output.
std::string_view decode_before(char* end, const BundleView& bundle, const Image& image,
                               Decoder decode) {
  const std::string_view frame = bundle.stored(image);
  const size_t size = image.fatbin_size();
  char* start = end - size;
  std::string_view base;
  if (const Image* from = bundle.base_of(image)) base = decode_before(start, bundle, *from, decode);
  const int result = decode(start, size, frame.data(), frame.size(), base.data(), base.size());
  if (result < 0) throw std::bad_alloc();
  if (result > 0) refuse(image);
  return {start, size};
}

}  // namespace

ExpandedFatbin expand_image(const BundleView& bundle, const Image& image, Decoder decode) {
  size_t size = 0;
  for (const Image* base = &image; (base = bundle.base_of(*base));) size += plausible_size(*base);
  size += -size % bundle_format::alignment + plausible_size(image);

  ExpandedFatbin fatbin{std::make_unique_for_overwrite<char[]>(size)};
  fatbin.bytes = decode_before(fatbin.memory.get() + size, bundle, image, decode);
  // A wrong base would show in the result, so only that is checked.
  if (checksum(fatbin.bytes) != image.fatbin_checksum()) refuse(image);
  return fatbin;
}

}  // namespace cubinet
