#include "bundle/manifest/shard_record.h"

#include <nlohmann/json.hpp>

namespace cubinet::bundle {

// NOLINTBEGIN(misc-use-internal-linkage): the library finds them by argument-dependent lookup
void to_json(nlohmann::json& json, const SharedView& shared) {
  json = {{"architectures", shared.architectures},
          {"view", nlohmann::json::parse(facts::write_view(shared.view))}};
}
void from_json(const nlohmann::json& json, SharedView& shared) {
  json.at("architectures").get_to(shared.architectures);
  shared.view = facts::read_view(json.at("view").dump());
}
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShardRecord::VariantPart, targets, named_kernels, views)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShardRecord, settings, files, scanned, variants)
// NOLINTEND(misc-use-internal-linkage)

std::string write_shard_record(const ShardRecord& record) {
  return nlohmann::json(record).dump(-1, ' ', /*ensure_ascii=*/true,
                                     nlohmann::json::error_handler_t::replace);
}

ShardRecord read_shard_record(std::string_view text) {
  return nlohmann::json::parse(text).get<ShardRecord>();
}

}  // namespace cubinet::bundle
