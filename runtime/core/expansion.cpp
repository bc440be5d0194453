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

ExpandedFatbin decode_with_bases(const BundleView& bundle, const Image& image, Decoder decode) {
  const std::string_view frame = bundle.stored(image);
  ExpandedFatbin base;
  if (const Image* from = bundle.base_of(image)) base = decode_with_bases(bundle, *from, decode);

  const size_t size = image.fatbin_size();
  ExpandedFatbin fatbin{std::make_unique_for_overwrite<char[]>(size), size};
  const int result =
      decode(fatbin.bytes.get(), size, frame.data(), frame.size(), base.bytes.get(), base.size);
  if (result < 0) throw std::bad_alloc();
  if (result > 0) refuse(image);
  return fatbin;
}

}  // namespace

// A wrong base would show in the result, so only that is checked.
ExpandedFatbin expand_image(const BundleView& bundle, const Image& image, Decoder decode) {
  ExpandedFatbin fatbin = decode_with_bases(bundle, image, decode);
  if (checksum(fatbin.view()) != image.fatbin_checksum()) refuse(image);
  return fatbin;
}

}  // namespace cubinet
