#include "formats/bundle/writer.h"

#include <lz4hc.h>

#include <stdexcept>

#include "core/bundle.h"
#include "core/checksum.h"
#include "formats/bundle/compaction.h"
#include "formats/bundle/manifest_json.h"
#include "util/diagnostic.h"
#include "util/interrupt.h"

namespace cubinet::formats {
namespace {

namespace format = bundle_format;

std::string_view padding_after(size_t size) {
  static constexpr char zeros[format::alignment] = {};
  return {zeros, -size % format::alignment};
}

// Moves `end` past the bytes.
void place(Image& image, std::string_view stored, uint64_t& end) {
  image.offset = end;
  image.size = stored.size();
  image.checksum = checksum(stored);
  end += stored.size() + padding_after(stored.size()).size();
}

// Every image lists its kernels again, which can take more than the frames do.
std::string compress_manifest(const std::string& text) {
  const int size = static_cast<int>(text.size());
  std::string block(LZ4_compressBound(size), '\0');
  block.resize(LZ4_compress_HC(text.data(), block.data(), size, static_cast<int>(block.size()),
                               LZ4HC_CLEVEL_MAX));
  if (block.empty()) throw std::bad_alloc();
  return block;
}

// The head comes first and describes every image, so each is read twice.
void write_standard(AtomicFile& file, Manifest& manifest, const FatbinSource& source) {
  const std::vector<Image*> images = images_of(manifest);
  uint64_t end = 0;
  for (size_t i = 0; i < images.size(); ++i) {
    throw_if_interrupted();
    images[i]->expansion.reset();
    place(*images[i], source(i), end);
  }
  file.write(make_head(manifest, end));
  for (size_t i = 0; i < images.size(); ++i) {
    throw_if_interrupted();
    const std::string fatbin = source(i);
    if (checksum(fatbin) != images[i]->checksum) refuse_changed_image(*images[i]);
    file.write(fatbin);
    file.write(padding_after(fatbin.size()));
  }
}

// Frames cost too much to make twice, so they wait in a file.
void write_compact(AtomicFile& file, Manifest& manifest, const FatbinSource& source) {
  const TemporaryDirectory scratch;
  AtomicFile spool(scratch / "payload", AtomicFile::Durability::quick);
  uint64_t end = 0;
  compact_images(manifest, source, [&](Image& image, std::string_view frame) {
    place(image, frame, end);
    spool.write(frame);
    spool.write(padding_after(frame.size()));
  });
  spool.commit();
  file.write(make_head(manifest, end));
  InputFile(scratch / "payload").stream(end, [&](std::string_view piece) { file.write(piece); });
}

}  // namespace

std::string make_head(const Manifest& manifest, uint64_t payload_size, size_t least_size) {
  std::string head(format::magic);
  head.resize(format::header_size);
  const std::string text = manifest_json(manifest);
  if (manifest.storage == Storage::compact && text.size() <= format::largest_fatbin) {
    store_little_endian<uint64_t>(&head[format::text_size_at], text.size());
    head += compress_manifest(text);
  } else {
    head += text;
  }
  head.resize(std::max(head.size() + padding_after(head.size()).size(), least_size), ' ');

  store_little_endian<uint32_t>(&head[format::version_at], format::version);
  store_little_endian<uint64_t>(&head[format::manifest_size_at], head.size() - format::header_size);
  store_little_endian<uint64_t>(&head[format::payload_size_at], payload_size);
  store_little_endian<uint64_t>(&head[format::checksum_at],
                                checksum(std::string_view(head).substr(format::version_at)));
  return head;
}

void write_bundle(const fs::path& path, Manifest manifest, const FatbinSource& source) {
  AtomicFile file(path);
  if (manifest.storage == Storage::compact)
    write_compact(file, manifest, source);
  else
    write_standard(file, manifest, source);
  file.commit();
}

void write_bundle(const fs::path& path, Manifest manifest,
                  const std::vector<std::string_view>& fatbins) {
  if (images_of(manifest).size() != fatbins.size())
    throw std::invalid_argument("a bundle needs one fatbin for each image");
  write_bundle(path, std::move(manifest), [&](size_t i) { return std::string(fatbins[i]); });
}

}  // namespace cubinet::formats
