// Sorts the host compiler's flags by what they mean for a cache.
#pragma once

#include <string_view>

namespace cubinet::toolkit {

// Known to read no file but headers, and to write none but the output.
bool is_harmless_host_flag(std::string_view flag);
// Makes the object depend on source paths, perhaps where a search of its bytes cannot see them.
bool host_flag_records_paths(std::string_view flag);
// Whether another parser of the same source needs it too.
bool host_flag_affects_parsing(std::string_view flag);

}  // namespace cubinet::toolkit
