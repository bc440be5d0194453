// What `cubinet build` prints when it succeeds.
#pragma once

#include <string>

#include "bundle/build/bundle_builder.h"

namespace cubinet::bundle {

std::string render_build(const BuiltBundle& built, const std::string& output);
void print_build_json(const BuiltBundle& built, const std::string& output);

}  // namespace cubinet::bundle
