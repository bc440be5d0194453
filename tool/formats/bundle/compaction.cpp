#include "formats/bundle/compaction.h"

#include <zstd.h>

#include <algorithm>
#include <bit>
#include <map>
#include <memory>

#include "core/bundle.h"
#include "formats/bundle/bases.h"
#include "formats/codes.h"
#include "formats/fatbin.h"
#include "util/hash.h"
#include "util/interrupt.h"
#include "util/terminal.h"
#include "util/text.h"

namespace cubinet::formats {
namespace {

class Compressor {
 public:
  Compressor() {
    if (!context_) throw std::bad_alloc();
  }

  // The result lasts until the next call.
  std::string_view compress(std::string_view fatbin, std::string_view base) {
    constexpr int level = 19;
    constexpr int least_window_log = 10;
    // The level's own search tables reach this far back.
    constexpr size_t searched = size_t{8} << 20;
    const int window_log = static_cast<int>(std::bit_width(base.size() + fatbin.size()));
    ZSTD_CCtx* context = context_.get();
    checked(ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters));
    checked(ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level));
    checked(
        ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, std::max(window_log, least_window_log)));
    if (base.size() > searched)
      checked(ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, 1));
    checked(ZSTD_CCtx_refPrefix(context, base.data(), base.size()));
    const size_t bound = ZSTD_compressBound(fatbin.size());
    frame_ = std::make_unique_for_overwrite<char[]>(bound);
    return {frame_.get(),
            checked(ZSTD_compress2(context, frame_.get(), bound, fatbin.data(), fatbin.size()))};
  }

 private:
  static size_t checked(size_t result) {
    if (ZSTD_isError(result) == 0) return result;
    throw_error(code::cannot_write,
                fmt::format("cannot compress an image: {}", ZSTD_getErrorName(result)),
                "free some memory, or use `--storage standard`");
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::unique_ptr<char[]> frame_;
};

bool is_compressed(const Image& image) {
  return image.traits.compression == Compression::lz4 ||
         image.traits.compression == Compression::zstd;
}

[[noreturn]] void refuse(const Image& image, std::string_view reason) {
  throw_error(code::bad_bundle,
              fmt::format("cannot store a {} image compactly: {}", image.traits.target, reason),
              "use `--storage standard`");
}

std::string without_compression(const Image& image, std::string fatbin) try {
  if (!is_compressed(image)) return fatbin;
  const Fatbin container = read_fatbin(fatbin);
  if (container.entries.size() != 1) throw FormatError("its fatbin does not hold one image");
  return plain_fatbin(container.entries[0], expand(container.entries[0]));
} catch (const FormatError& error) {
  refuse(image, error.what());
}

}  // namespace

void refuse_changed_image(const Image& image) {
  throw_error(code::cannot_read,
              fmt::format("a {} image changed while it was being read", image.traits.target),
              "run the command again once nothing writes to its inputs");
}

void compact_images(Manifest& manifest, const FatbinSource& source, const FrameSink& store) {
  const std::vector<Image*> images = images_of(manifest);
  const auto read = [&](size_t i) {
    throw_if_interrupted();
    return without_compression(*images[i], source(i));
  };
  const auto read_again = [&](size_t i) {
    std::string fatbin = read(i);
    if (checksum(fatbin) != images[i]->fatbin_checksum()) refuse_changed_image(*images[i]);
    return fatbin;
  };

  std::map<Digest, uint32_t> firsts;
  std::vector<uint32_t> originals;
  for (uint32_t i = 0; i < images.size(); ++i) {
    const std::string fatbin = read(i);
    if (fatbin.size() > bundle_format::largest_fatbin) refuse(*images[i], "it is over 1 GB");
    images[i]->expansion = {fatbin.size(), checksum(fatbin)};
    originals.push_back(firsts.emplace(digest_of(fatbin), i).first->second);
  }
  const std::vector<std::optional<uint32_t>> bases = choose_bases(manifest, originals);

  Compressor compressor;
  Progress progress;
  for (size_t i = 0; i < images.size(); ++i) {
    Image& image = *images[i];
    image.expansion = {image.fatbin_size(), image.fatbin_checksum(), bases[i]};
    if (const Image& original = *images[originals[i]]; &original != &image) {
      image.offset = original.offset;
      image.size = original.size;
      image.checksum = original.checksum;
      continue;
    }
    progress.show(fmt::format("Compressing image {} of {}", i + 1, images.size()));
    const std::optional<uint32_t>& base = bases[i];
    store(image, compressor.compress(read_again(i), base ? read_again(*base) : ""));
  }
  for (Image* image : images)
    if (is_compressed(*image)) image->traits.compression = Compression::none;
}

}  // namespace cubinet::formats
