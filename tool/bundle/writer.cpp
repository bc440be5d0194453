#include "bundle/writer.h"

#include <stdexcept>

#include "bundle/manifest_json.h"
#include "core/bundle.h"
#include "core/checksum.h"
#include "support/interrupt.h"

namespace cubinet {
namespace {

namespace format = bundle_format;

size_t padding_after(size_t size) { return -size % format::alignment; }

template <typename Unsigned>
void store_little_endian(std::string& bytes, size_t at, Unsigned value) {
  for (size_t i = 0; i < sizeof value; ++i) bytes[at + i] = static_cast<char>(value >> (8 * i));
}

// Returns the size of the payload.
uint64_t place_images(Manifest& manifest, const std::vector<std::string_view>& fatbins) {
  std::vector<Image*> images;
  for (Module& module : manifest.modules)
    for (Variant& variant : module.variants)
      for (Image& image : variant.images) images.push_back(&image);
  if (images.size() != fatbins.size())
    throw std::invalid_argument("a bundle needs one fatbin for each image");

  uint64_t end = 0;
  for (size_t i = 0; i < images.size(); ++i) {
    images[i]->offset = end;
    images[i]->size = fatbins[i].size();
    images[i]->checksum = checksum(fatbins[i]);
    end += fatbins[i].size() + padding_after(fatbins[i].size());
  }
  return end;
}

std::string make_head(const Manifest& manifest, uint64_t payload_size) {
  std::string head(format::magic);
  head.resize(format::header_size);
  head += manifest_json(manifest);
  head.append(padding_after(head.size()), ' ');

  store_little_endian<uint32_t>(head, format::version_at, format::version);
  store_little_endian<uint64_t>(head, format::manifest_size_at, head.size() - format::header_size);
  store_little_endian<uint64_t>(head, format::payload_size_at, payload_size);
  store_little_endian<uint64_t>(head, format::checksum_at,
                                checksum(std::string_view(head).substr(format::version_at)));
  return head;
}

}  // namespace

void write_bundle(const fs::path& path, Manifest manifest,
                  const std::vector<std::string_view>& fatbins) {
  const uint64_t payload_size = place_images(manifest, fatbins);
  AtomicFile file(path);
  file.write(make_head(manifest, payload_size));
  for (const std::string_view fatbin : fatbins) {
    throw_if_interrupted();
    file.write(fatbin);
    file.write(std::string(padding_after(fatbin.size()), '\0'));
  }
  file.commit();
}

}  // namespace cubinet
