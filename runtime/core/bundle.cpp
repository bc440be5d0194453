#include "core/bundle.h"

#include "core/checksum.h"

namespace cubinet {
namespace {

namespace format = bundle_format;

[[noreturn]] void damaged(const std::string& what) {
  throw BundleError(BundleError::Kind::damaged, what);
}

void check_version(uint32_t version) {
  if (version == 0) damaged("its header is damaged");
  if (version > format::version)
    throw BundleError(BundleError::Kind::newer_format,
                      "it has format " + std::to_string(version) + ", and this release reads " +
                          "up to format " + std::to_string(format::version));
}

// An LZ4 block, and not zstd, so that a runtime without the decoder can still read manifests.
std::string expand_manifest(std::string_view block, uint64_t size) {
  const auto require = [](bool holds) {
    if (!holds) damaged("its manifest does not expand to what its header says");
  };
  const auto take = [&](size_t count) {
    require(count <= block.size());
    block.remove_prefix(count);
    return block.data() - count;
  };
  const auto take_byte = [&] { return load_little_endian<uint8_t>(take(1)); };
  const auto take_length = [&](size_t length) {
    for (size_t more = length == 15 ? 255 : 0; more == 255; length += more) more = take_byte();
    return length;
  };

  require(size <= format::largest_fatbin);
  std::string text;
  while (true) {
    const size_t token = take_byte();
    const size_t literals = take_length(token >> 4);
    text.append(take(literals), literals);
    if (text.size() >= size) break;
    const size_t distance = load_little_endian<uint16_t>(take(2));
    size_t length = take_length(token & 15) + 4;
    require(distance != 0 && distance <= text.size() && length <= size - text.size());
    for (; length != 0; --length) text.push_back(text[text.size() - distance]);
  }
  require(text.size() == size);
  return text;
}

[[noreturn]] void misdescribed(const Image& image, const char* verb, const char* rest) {
  damaged(std::string("its manifest ") + verb + " the " + to_string(image.traits.target) +
          " image " + rest);
}

void check_bases(const Image& image, const std::vector<const Image*>& images) {
  size_t count = 0;
  for (const Image* at = &image; at->expansion && at->expansion->base;) {
    if (*at->expansion->base >= images.size())
      misdescribed(*at, "gives", "a base that does not exist");
    at = images[*at->expansion->base];
    if (++count > format::most_bases)
      misdescribed(image, "gives", "bases that form a circle, or too long a chain");
  }
}

void check_images(const BundleHead& head) {
  const std::vector<const Image*> images = images_of(head.manifest);
  for (const Image* image : images) {
    if (image->offset % format::alignment != 0 || image->offset > head.payload_size ||
        image->size > head.payload_size - image->offset)
      misdescribed(*image, "places", "wrongly");
    if (image->expansion.has_value() != (head.manifest.storage == Storage::compact))
      misdescribed(*image, "gives", "another storage than the bundle's");
    if (image->expansion && image->expansion->size > format::largest_fatbin)
      misdescribed(*image, "gives", "a size beyond the limit of 1 GB");
    check_bases(*image, images);
  }
}

}  // namespace

std::string_view BundleError::remedy() const {
  switch (kind_) {
    case Kind::not_a_bundle:
      return "give a file that `cubinet build` wrote";
    case Kind::newer_format:
      return "upgrade cubinet";
    case Kind::shard:
      return "join all the shards with `cubinet merge`";
    case Kind::damaged:
      break;
  }
  return "copy the bundle again from where it was built, or rebuild it";
}

BundleHead read_bundle_head(std::string_view bytes, Shards shards) {
  if (bytes.empty()) throw BundleError(BundleError::Kind::not_a_bundle, "it is empty");
  if (!format::magic.starts_with(bytes.substr(0, format::magic.size())))
    throw BundleError(BundleError::Kind::not_a_bundle, "it does not start as a bundle does");
  if (bytes.size() < format::header_size) damaged("it is cut short in its header");
  check_version(load_little_endian<uint32_t>(&bytes[format::version_at]));

  const auto manifest_size = load_little_endian<uint64_t>(&bytes[format::manifest_size_at]);
  if (manifest_size > bytes.size() - format::header_size)
    damaged("it is cut short in its manifest");

  BundleHead head;
  head.bytes = bytes.substr(0, format::header_size + manifest_size);
  head.payload_size = load_little_endian<uint64_t>(&bytes[format::payload_size_at]);
  if (checksum(head.bytes.substr(format::version_at)) !=
      load_little_endian<uint64_t>(&bytes[format::checksum_at]))
    damaged("its manifest does not match its checksum");

  const std::string_view stored = head.bytes.substr(format::header_size);
  const auto text_size = load_little_endian<uint64_t>(&bytes[format::text_size_at]);
  head.manifest_json = text_size == 0 ? std::string(stored) : expand_manifest(stored, text_size);
  try {
    head.manifest = parse_manifest(head.manifest_json);
  } catch (const std::invalid_argument& error) {
    damaged(std::string("its manifest is malformed: ") + error.what());
  }
  if (const auto& shard = head.manifest.shard; shard && shards == Shards::refuse)
    throw BundleError(BundleError::Kind::shard, "it is shard " + std::to_string(shard->index) +
                                                    " of " + std::to_string(shard->count) +
                                                    ", not a whole bundle");
  check_images(head);
  return head;
}

BundleView::BundleView(std::string_view file, Shards shards)
    : head_(read_bundle_head(file, shards)), images_(images_of(manifest())) {
  set_payload(file.substr(head_.bytes.size()));
}

BundleView::BundleView(std::string_view head, std::string_view payload)
    : head_(read_bundle_head(head)), images_(images_of(manifest())) {
  set_payload(payload);
}

void BundleView::set_payload(std::string_view payload) {
  if (payload.size() != head_.payload_size)
    damaged((payload.size() < head_.payload_size ? "it is cut short: " : "it is too long: ") +
            std::to_string(payload.size()) + " bytes of images, where its header says " +
            std::to_string(head_.payload_size));
  payload_ = payload;
}

std::string_view BundleView::stored(const Image& image) const {
  const std::string_view bytes = payload_.substr(image.offset, image.size);
  if (checksum(bytes) != image.checksum)
    damaged("its " + to_string(image.traits.target) + " image does not match its checksum");
  return bytes;
}

const Image* BundleView::base_of(const Image& image) const {
  return image.expansion && image.expansion->base ? images_[*image.expansion->base] : nullptr;
}

}  // namespace cubinet
