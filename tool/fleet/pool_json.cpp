#include "fleet/pool_json.h"

#include <nlohmann/json.hpp>

namespace cubinet::fleet {

Json pool_json(const Pool& pool, const Json& more) {
  Json json{{"name", pool.name},
            {"gpu", pool.gpu},
            {"sm", pool.sm},
            {"target", to_string(pool.target())},
            {"driver", or_null(pool.driver_text)},
            {"cpu", or_null(pool.cpu())},
            {"cuda_compat", pool.cuda_compat.known() ? Json(to_string(pool.cuda_compat)) : Json()},
            {"memory_mib", or_null(pool.memory_mib)}};
  json.update(more);
  return json;
}

}  // namespace cubinet::fleet
