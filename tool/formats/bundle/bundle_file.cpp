#include "formats/bundle/bundle_file.h"

#include <algorithm>
#include <tuple>

#include "core/expansion.h"
#include "decoder/decode.h"
#include "formats/bytes.h"
#include "formats/codes.h"
#include "util/interrupt.h"
#include "util/text.h"

namespace cubinet::formats {
namespace {

// The images must cover the payload, so that no byte escapes a check.
void verify_payload(const BundleView& bundle, const MappedFile& file) {
  const auto refuse = [] {
    throw BundleError(BundleError::Kind::damaged, "it has bytes that belong to no single image");
  };
  const auto place = [](const Image* image) {
    return std::tuple(image->offset, image->size, image->checksum);
  };
  std::vector<const Image*> images = bundle.images();
  std::ranges::sort(images, {}, place);
  images.erase(std::ranges::unique(images, {}, place).begin(), images.end());

  uint64_t end = 0;
  for (const Image* image : images) {
    throw_if_interrupted();
    if (image->offset != end) refuse();
    const std::string_view stored = bundle.stored(*image);
    end += align_up(image->size, bundle_format::alignment);
    const std::string_view padded = bundle.payload().substr(image->offset, end - image->offset);
    if (padded.find_first_not_of('\0', stored.size()) != std::string_view::npos) refuse();
    file.release(padded);
  }
  if (end != bundle.payload().size()) refuse();
}

BundleView verified_view(const MappedFile& file, const fs::path& path, Shards shards) try {
  BundleView view(file.bytes(), shards);
  verify_payload(view, file);
  file.release();
  return view;
} catch (const BundleError& error) {
  throw Error(diagnose(error, path));
}

Code code_of(BundleError::Kind kind) {
  if (kind == BundleError::Kind::shard) return code::partial_bundle;
  return kind == BundleError::Kind::newer_format ? code::newer_bundle : code::bad_bundle;
}

}  // namespace

Diagnostic diagnose(const BundleError& error, const std::string& name) {
  return {.code = code_of(error.kind()),
          .problem = fmt::format("cannot use `{}` as a bundle: {}", name, error.what()),
          .helps = {std::string(error.remedy())}};
}

std::string fatbin_of(const BundleView& bundle, const Image& image) {
  if (!image.expansion) return std::string(bundle.stored(image));
  return std::string(expand_image(bundle, image, decode_zstd).bytes);
}

BundleFile::BundleFile(const fs::path& path, Shards shards)
    : path_(path), file_(path), view_(verified_view(file_, path, shards)) {}

std::string BundleFile::fatbin(const Image& image) const try {
  throw_if_interrupted();
  std::string fatbin = fatbin_of(view_, image);
  for (const Image* read = &image; read; read = view_.base_of(*read))
    file_.release(view_.payload().substr(read->offset, read->size));
  return fatbin;
} catch (const BundleError& error) {
  throw Error(diagnose(error, path_));
}

void BundleFile::verify_expansions() const {
  for (const Image* image : view_.images())
    if (image->expansion) fatbin(*image);
}

}  // namespace cubinet::formats
