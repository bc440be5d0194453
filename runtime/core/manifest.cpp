#include "core/manifest.h"

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include <span>
#include "core/json_reader.h"

namespace cubinet {
namespace {

template <typename T>
T required(std::optional<T> value, const char* what) {
  if (!value) throw std::invalid_argument(std::string("bad ") + what);
  return *value;
}

template <typename T>
std::vector<T> read_all(const JsonValue& array, T (*read)(const JsonValue&)) {
  std::vector<T> all;
  all.reserve(array.items().size());
  for (const JsonValue& item : array.items()) all.push_back(read(item));
  return all;
}

std::string read_text(const JsonValue& json) { return json.text(); }

Version read_version(const JsonValue& json) {
  return json.is_null() ? Version{} : required(parse_version(json.text()), "version");
}

Target read_target(const JsonValue& json) { return required(parse_target(json.text()), "target"); }

Compression read_compression(const JsonValue& json) {
  for (const auto known : {Compression::none, Compression::lz4, Compression::zstd})
    if (json.text() == to_string(known)) return known;
  return Compression::unknown;
}

uint64_t read_checksum(const JsonValue& json) {
  const std::string& text = json.text();
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, 16);
  if (error != std::errc() || end != text.data() + text.size())
    throw std::invalid_argument("bad checksum");
  return value;
}

Extent read_extent(const JsonValue& json) {
  if (json.is_null()) return {};
  const auto& items = json.items();
  if (items.size() != 3) throw std::invalid_argument("an extent needs three numbers");
  return {items[0].u32(), items[1].u32(), items[2].u32()};
}

Parameter read_parameter(const JsonValue& json) {
  return {json["offset"].u32(), json["size"].u32(), json["type"].text()};
}

std::string read_name(const JsonValue& json) {
  return json["name"].is_null() ? json["symbol"].text() : json["name"].text();
}

Kernel read_kernel(const JsonValue& json) {
  const JsonValue& launch = json["launch"];
  return {json["symbol"].text(),
          read_name(json),
          read_all(json["parameters"], read_parameter),
          json["registers"].u32(),
          json["shared_memory"].u32(),
          json["stack"].u32(),
          json["max_threads"].u32(),
          read_extent(json["required_block"]),
          read_extent(json["required_cluster"]),
          {read_extent(launch["block"]), read_extent(launch["cluster"]),
           read_extent(launch["tile"]), launch["shared_memory"].u32()}};
}

Variable read_variable(const JsonValue& json) {
  return {json["symbol"].text(), read_name(json), json["size"].u64()};
}

std::optional<Expansion> read_expansion(const JsonValue& json) {
  if (json.is_null()) return std::nullopt;
  const JsonValue& base = json["base"];
  return Expansion{json["size"].u64(), read_checksum(json["checksum"]),
                   base.is_null() ? std::nullopt : std::optional(base.u32())};
}

// The first manifests do not say what a grid counts. Their kernels all came from nvcc, where only
// __block_size__ requires a block, so the toolkit tells.
bool read_grid_counts_clusters(const JsonValue& json, const Kernel& kernel, Version toolkit) {
  if (!kernel.requires_block_and_cluster()) return false;
  return json.is_null() ? toolkit >= Version{13, 0} : json.flag();
}

Image read_image(const JsonValue& json) {
  Image image{{read_target(json["target"]), read_version(json["toolkit"]),
               read_version(json["ptx_version"]), read_compression(json["compression"])},
              json["offset"].u64(),
              json["size"].u64(),
              read_checksum(json["checksum"]),
              read_all(json["kernels"], read_kernel),
              read_all(json["variables"], read_variable),
              read_expansion(json["expanded"])};
  auto kernel_json = json["kernels"].items().begin();
  for (Kernel& kernel : image.kernels)
    kernel.grid_counts_clusters = read_grid_counts_clusters(
        (*kernel_json++)["grid_counts_clusters"], kernel, image.traits.toolkit);
  return image;
}

Variant read_variant(const JsonValue& json) {
  const JsonValue& requirement = json["requires"];
  return {json["source"].text(),
          requirement.is_null() ? std::nullopt : std::optional(read_target(requirement)),
          json["toolkit"].text(),
          read_all(json["flags"], read_text),
          read_all(json["images"], read_image),
          json["source_digest"].text()};
}

Module read_module(const JsonValue& json) {
  return {json["name"].text(), json["optional"].flag(), read_all(json["variants"], read_variant)};
}

PlannedPool read_pool(const JsonValue& json) {
  return {json["name"].text(), read_target(json["gpu"]).sm, json["driver"].text()};
}

Storage read_storage(const JsonValue& json) {
  return json.is_null() ? Storage::standard : required(parse_storage(json.text()), "storage");
}

std::optional<Shard> read_shard(const JsonValue& json) {
  if (json.is_null()) return std::nullopt;
  return Shard{json["index"].u32(), json["count"].u32(), json["record"].text()};
}

template <typename AnyImage, typename Modules>
std::vector<AnyImage*> list_images(Modules&& modules) {
  std::vector<AnyImage*> images;
  for (auto& module : modules)
    for (auto& variant : module.variants)
      for (AnyImage& image : variant.images) images.push_back(&image);
  return images;
}

}  // namespace

std::vector<const Image*> images_of(const Manifest& manifest) {
  return list_images<const Image>(manifest.modules);
}

std::vector<Image*> images_of(Manifest& manifest) { return list_images<Image>(manifest.modules); }

std::vector<const Image*> images_of(const Module& module) {
  return list_images<const Image>(std::span(&module, 1));
}

bool has_kernels(const Module& module) {
  return std::ranges::any_of(images_of(module),
                             [](const Image* image) { return !image->kernels.empty(); });
}

const Kernel* Image::find_kernel(std::string_view symbol) const {
  const auto found = std::ranges::find(kernels, symbol, &Kernel::symbol);
  return found == kernels.end() ? nullptr : &*found;
}

Manifest parse_manifest(std::string_view json) {
  const JsonValue root = JsonValue::parse(json);
  return {root["name"].text(), read_all(root["pools"], read_pool),
          read_all(root["modules"], read_module), read_storage(root["storage"]),
          read_shard(root["shard"])};
}

}  // namespace cubinet
