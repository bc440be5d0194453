#pragma once

#include "fleet/fleet.h"
#include "util/json.h"

namespace cubinet::fleet {

// The members that a pool has in every command's JSON, followed by those of `more`.
Json pool_json(const Pool& pool, const Json& more);

}  // namespace cubinet::fleet
