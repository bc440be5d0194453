#include <nlohmann/json.hpp>

#include "audit/report/inspect.h"
#include "audit/report/results.h"
#include "formats/demangle.h"

namespace cubinet::audit {
namespace {

void add_resources(Json& json, const Kernel& kernel) {
  json["registers"] = kernel.registers;
  json["shared_memory"] = kernel.shared_memory;
  json["stack"] = kernel.stack;
  json["parameters"] = Json::array();
  for (const Parameter& parameter : kernel.parameters)
    json["parameters"].push_back({{"offset", parameter.offset}, {"size", parameter.size}});
  if (kernel.max_threads != 0) json["max_threads"] = kernel.max_threads;
  if (volume(kernel.required_block) != 0) json["required_block"] = kernel.required_block;
  if (volume(kernel.required_cluster) != 0) json["required_cluster"] = kernel.required_cluster;
}

Json kernels_json(const FoundModule& module, const FoundImage& image,
                  const InspectOptions& options) {
  Json kernels = Json::array();
  for (const KernelCopy& copy : image.kernels) {
    const std::string& symbol = module.kernels[copy.kernel].symbol;
    if (!is_wanted(symbol, options)) continue;
    kernels.push_back({{"symbol", symbol},
                       {"name", formats::qualified_name(symbol)},
                       {"size", copy.size},
                       {"body", to_string(copy.body)}});
    if (image.resources.contains(copy.kernel))
      add_resources(kernels.back(), image.resources.at(copy.kernel));
  }
  return kernels;
}

Json module_json(const FoundModule& module, const InspectOptions& options) {
  Json json = Json::object();
  json["section"] = module.section;
  json["offset"] = module.offset;
  if (!module.name.empty()) json["name"] = module.name;
  if (!module.member.empty()) json["member"] = module.member;
  if (module.link_input) json["link_input"] = true;
  if (module.manifest)
    json["storage"] = to_string(module.is_compact() ? Storage::compact : Storage::standard);
  Json& images = json["images"] = Json::array();
  for (const FoundImage& image : module.images) {
    Json& entry = images.emplace_back(Json::object());
    entry["kind"] = image.kind_name();
    entry["target"] = to_string(image.traits.target);
    entry["compression"] = to_string(image.traits.compression);
    entry["size"] = image.stored_size;
    entry["expanded_size"] = image.expanded_size;
    if (image.stored_with_others) entry["concatenated"] = true;
    if (image.is(ImageKind::tile)) entry["tile_ir_version"] = to_string(image.traits.toolkit);
    if (image.is(ImageKind::ptx)) entry["ptx_version"] = to_string(image.traits.ptx);
    if (image.opened && image.traits.toolkit.known())
      entry["toolkit"] = to_string(image.traits.toolkit);
    if (module.manifest) entry["source"] = module.manifest->variants[image.variant].source;
    if (options.kernels && image.opened) entry["kernels"] = kernels_json(module, image, options);
  }
  return json;
}

Json file_json(const FoundFile& file, const InspectOptions& options) {
  Json json{{"path", file.path()},
            {"kind", to_string(file.kind)},
            {"size", file.size},
            {"device_code_size", file.device_code_size()}};
  if (!file.machine.empty()) json["machine"] = file.machine;
  Json targets = Json::array();
  Version least;
  for (const TargetTotal& total : totals_by_target({&file})) {
    targets.push_back({{"target", total.name},
                       {"images", total.images},
                       {"size", total.stored_size},
                       {"expanded_size", total.expanded_size}});
    add_least_driver(targets.back(), total.least_cuda);
    least = std::max(least, total.least_cuda);
  }
  add_least_driver(json, least);
  json["targets"] = std::move(targets);
  Json& modules = json["modules"] = Json::array();
  for (const FoundModule& module : file.modules) modules.push_back(module_json(module, options));
  return json;
}

}  // namespace

Json inspect_json(const Inventory& inventory, const InspectOptions& options) {
  Json json{{"files", Json::array()}, {"diagnostics", to_json(inspect_diagnostics(inventory))}};
  if (options.largest != 0) {
    json["largest"] = Json::array();
    for (const KernelTotal& total : largest_kernels(inventory, options))
      json["largest"].push_back({{"path", total.file->path()},
                                 {"symbol", total.symbol},
                                 {"name", formats::qualified_name(total.symbol)},
                                 {"copies", total.copies},
                                 {"size", total.size}});
  }
  for (const FoundFile& file : inventory.files) json["files"].push_back(file_json(file, options));
  return json;
}

}  // namespace cubinet::audit
