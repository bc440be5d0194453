// Lists the builtins that device code really calls, so that each can be probed.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cubinet {

// No probe can be written for this, so code that has it is never shared.
inline constexpr std::string_view unknown_builtin = "?";

// From cicc's lowered device code: one C prototype a line, for each function that is
// called and not defined.
std::string builtins_used(const std::optional<std::string>& lowered_code);

}  // namespace cubinet
