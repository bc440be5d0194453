// What `cubinet cache stats` prints.
#pragma once

#include <string>

#include "compile/cache/store.h"

namespace cubinet::compile {

std::string render_cache(const Store& store);
void print_cache_json(const Store& store);

}  // namespace cubinet::compile
