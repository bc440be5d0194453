// The reader of each kind of fleet file. They take text from decode_text().
#pragma once

#include <string>
#include <string_view>

#include "fleet/fleet.h"

namespace cubinet::fleet {

Fleet parse_fleet_toml(std::string_view text, const std::string& file_name);
Fleet parse_fleet_csv(std::string_view text, const std::string& file_name);
Fleet parse_fleet_nodes(std::string_view text, const std::string& file_name);

// Whether the text is JSON, or something else that kubectl prints about nodes.
bool looks_like_nodes(std::string_view text);
// Whether the text starts as an architecture list does.
bool starts_like_architectures(std::string_view text);

}  // namespace cubinet::fleet
