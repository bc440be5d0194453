#include "fuzz/sealing.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/bundle.h"
#include "decoder/decode.h"
#include "formats/bytes.h"
#include "fuzz/entry_points.h"
#include "util/text.h"

namespace cubinet::fuzz {
namespace {

namespace format = bundle_format;
constexpr size_t npos = std::string_view::npos;

void seal_head(std::string& bytes, size_t start) {
  const formats::Bytes head = formats::Bytes(bytes).from(start);
  if (!head.has(0, format::header_size)) return;
  const uint64_t manifest_size = head.u64(format::manifest_size_at);
  if (!head.has(format::header_size, manifest_size)) return;
  const formats::Bytes covered =
      head.slice(0, format::header_size + manifest_size).from(format::version_at);
  store_little_endian<uint64_t>(&bytes[start + format::checksum_at], checksum(covered.view()));
}

// The manifest is ASCII, and a byte that is not comes right at the start of any image.
size_t size_of_manifest(std::string_view text) {
  const auto binary = std::ranges::find_if(text, [](char c) { return c < ' ' || c > '~'; });
  const size_t brace = text.rfind('}', binary - text.begin());
  return brace == npos ? 0 : std::min(text.find_first_not_of(' ', brace + 1), text.size());
}

void restate(std::string& json, uint64_t stated, uint64_t actual) {
  const std::string text = fmt::format("{:016x}", stated);
  if (const size_t at = json.find(text); at != npos)
    json.replace(at, text.size(), fmt::format("{:016x}", actual));
}

void seal_images(std::string& json, std::string_view payload) {
  const auto manifest = unless<std::invalid_argument>([&] { return parse_manifest(json); });
  if (!manifest) return;
  for (const Image* image : images_of(*manifest))
    if (image->offset <= payload.size())
      restate(json, image->checksum, checksum(payload.substr(image->offset, image->size)));
}

// Empty if the frame is refused. expand_image() would refuse a result that has changed, too.
std::string decode(const BundleView& bundle, const Image& image) {
  if (image.fatbin_size() > expansion_limit) return {};
  const std::string base = bundle.base_of(image) ? decode(bundle, *bundle.base_of(image)) : "";
  const std::string_view frame = bundle.stored(image);
  std::string fatbin(image.fatbin_size(), '\0');
  const int result = decode_zstd(fatbin.data(), fatbin.size(), frame.data(), frame.size(),
                                 base.data(), base.size());
  return result == 0 ? fatbin : "";
}

void seal_expansions(std::string& json, std::string_view sealed) try {
  const BundleView bundle(sealed);
  for (const Image* image : bundle.images())
    if (image->expansion) restate(json, image->fatbin_checksum(), checksum(decode(bundle, *image)));
} catch (const BundleError&) {
  return;  // the parser will find it as well
}

std::string assemble(std::string_view header, std::string json, std::string_view payload) {
  json.resize(formats::align_up(json.size(), format::alignment), ' ');
  std::string bundle(header);
  store_little_endian<uint64_t>(&bundle[format::manifest_size_at], json.size());
  store_little_endian<uint64_t>(&bundle[format::payload_size_at], payload.size());
  seal_head(bundle.append(json).append(payload), 0);
  return bundle;
}

}  // namespace

std::string seal_bundle(std::string_view bundle) {
  if (bundle.size() < format::header_size) return std::string(bundle);
  // A compressed manifest cannot be edited, but a change to it should reach its reader.
  if (formats::Bytes(bundle).u64(format::text_size_at) != 0)
    return seal_embedded_heads(std::string(bundle));
  const std::string_view header = bundle.substr(0, format::header_size);
  const std::string_view rest = bundle.substr(format::header_size);
  std::string json(rest.substr(0, size_of_manifest(rest)));
  const std::string_view payload = rest.substr(json.size());
  seal_images(json, payload);
  if (contains(json, to_string(Storage::compact)))
    seal_expansions(json, assemble(header, json, payload));
  return assemble(header, json, payload);
}

std::string seal_embedded_heads(std::string file) {
  for (size_t at = 0; (at = file.find(format::magic, at)) != npos; ++at) seal_head(file, at);
  return file;
}

}  // namespace cubinet::fuzz
