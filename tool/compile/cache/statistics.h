// Counters that every process using a cache adds to.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "util/files.h"

namespace cubinet::compile {

using Counters = std::map<std::string, uint64_t, std::less<>>;

// Empty if the file is missing; damaged lines are dropped.
Counters read_counters(const fs::path& file);

// Reads, changes and rewrites the file under a lock. Does nothing if it cannot be written.
void update_counters(const fs::path& file, const std::function<void(Counters&)>& change);

}  // namespace cubinet::compile
