#include "formats/bundle/manifest_json.h"

#include <nlohmann/json.hpp>

#include "util/append.h"
#include "util/json.h"
#include "util/text.h"

namespace cubinet::formats {
namespace {

// A missing member reads as zero or empty, and most kernels declare nothing.
template <typename T>
void add_if_set(Json& object, const char* key, const T& value) {
  if (value != T{}) object[key] = value;
}

Json write_names(const std::string& symbol, const std::string& name) {
  Json json = {{"symbol", symbol}};
  if (name != symbol) json["name"] = name;
  return json;
}

Json write_parameter(const Parameter& parameter) {
  Json json = {{"offset", parameter.offset}, {"size", parameter.size}};
  add_if_set(json, "type", parameter.type);
  return json;
}

Json write_launch(const LaunchNeeds& launch) {
  Json json;
  add_if_set(json, "block", launch.block);
  add_if_set(json, "cluster", launch.cluster);
  add_if_set(json, "tile", launch.tile);
  add_if_set(json, "shared_memory", launch.shared_memory);
  return json;
}

Json write_kernel(const Kernel& kernel) {
  Json json = write_names(kernel.symbol, kernel.name);
  json["parameters"] = transformed(kernel.parameters, write_parameter);
  json["registers"] = kernel.registers;
  json["shared_memory"] = kernel.shared_memory;
  add_if_set(json, "stack", kernel.stack);
  add_if_set(json, "max_threads", kernel.max_threads);
  add_if_set(json, "required_block", kernel.required_block);
  add_if_set(json, "required_cluster", kernel.required_cluster);
  // Even when false: without it, a reader goes by the toolkit.
  if (kernel.requires_block_and_cluster())
    json["grid_counts_clusters"] = kernel.grid_counts_clusters;
  add_if_set(json, "launch", write_launch(kernel.launch));
  return json;
}

Json write_variable(const Variable& variable) {
  Json json = write_names(variable.symbol, variable.name);
  json["size"] = variable.size;
  return json;
}

std::string write_checksum(uint64_t checksum) { return fmt::format("{:016x}", checksum); }

Json write_expansion(const Expansion& expansion) {
  Json json = {{"size", expansion.size}, {"checksum", write_checksum(expansion.checksum)}};
  if (expansion.base) json["base"] = *expansion.base;
  return json;
}

Json write_image(const Image& image) {
  const ImageTraits& traits = image.traits;
  Json json = {{"target", to_string(traits.target)}};
  if (traits.toolkit.known()) json["toolkit"] = to_string(traits.toolkit);
  if (traits.ptx.known()) json["ptx_version"] = to_string(traits.ptx);
  json["compression"] = to_string(traits.compression);
  if (const Version cuda = least_cuda(traits); cuda.known()) {
    json["least_cuda"] = to_string(cuda);
    if (const auto branch = first_branch_with(cuda)) json["least_driver"] = *branch;
  }
  json["offset"] = image.offset;
  json["size"] = image.size;
  json["checksum"] = write_checksum(image.checksum);
  if (image.expansion) json["expanded"] = write_expansion(*image.expansion);
  json["kernels"] = transformed(image.kernels, write_kernel);
  json["variables"] = transformed(image.variables, write_variable);
  return json;
}

Json write_variant(const Variant& variant) {
  Json json = {{"source", variant.source}};
  if (variant.requirement) json["requires"] = to_string(*variant.requirement);
  json["toolkit"] = variant.toolkit;
  json["flags"] = variant.flags;
  add_if_set(json, "source_digest", variant.source_digest);
  json["images"] = transformed(variant.images, write_image);
  return json;
}

Json write_module(const Module& module) {
  Json json = {{"name", module.name}};
  add_if_set(json, "optional", module.optional);
  json["variants"] = transformed(module.variants, write_variant);
  return json;
}

Json write_pool(const PlannedPool& pool) {
  Json json = {{"name", pool.name}, {"gpu", to_string(Target{.sm = pool.sm})}};
  add_if_set(json, "driver", pool.driver);
  return json;
}

}  // namespace

std::string manifest_json(const Manifest& manifest) {
  Json json = {{"name", manifest.name}};
  if (manifest.storage != Storage::standard) json["storage"] = to_string(manifest.storage);
  if (const auto& shard = manifest.shard)
    json["shard"] = {{"index", shard->index}, {"count", shard->count}, {"record", shard->record}};
  json["pools"] = transformed(manifest.pools, write_pool);
  json["modules"] = transformed(manifest.modules, write_module);
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace cubinet::formats
