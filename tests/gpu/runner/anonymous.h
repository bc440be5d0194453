// Takes what could identify a person or a machine out of a step's words, since records are sent in.
//
// The kit's own programs print none of it, but a library's message or Python's traceback may.
#pragma once

#include <string>
#include <string_view>

namespace cubinet::kit {

// A path keeps only its last part. The host's name, the user's and UUIDs become placeholders. The
// result is printable, and a very long line is cut.
std::string anonymous(std::string_view line);

}  // namespace cubinet::kit
