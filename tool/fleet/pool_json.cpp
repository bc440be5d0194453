#include "fleet/pool_json.h"

#include <nlohmann/json.hpp>

namespace cubinet::fleet {

Json pool_json(const Pool& pool, const Json& more) {
  Json json{{"name", pool.name},
            {"gpu", pool.gpu},
            {"sm", pool.sm},
            {"target", to_string(pool.target())},
            {"driver", or_null(pool.driver_text)},
            {"memory_mib", or_null(pool.memory_mib)}};
  json.update(more);
  return json;
}

}  // namespace cubinet::fleet
