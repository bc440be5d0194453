// Reads the `parameters` of a cubinet.toml, which give the types that a prebuilt image lacks.
#pragma once

#include <vector>

#include "core/manifest.h"
#include "util/toml.h"

namespace cubinet::fleet {

// Types are spelled as in a manifest, and no offset is set. One that is left open has no size.
// Throws Error for a type that it does not know, since a misspelled one would never be checked.
std::vector<Parameter> read_declared_parameters(const TomlValue& list);

// False for a struct, an enum, or a type that depends on a template's argument.
bool can_be_declared(std::string_view type);

}  // namespace cubinet::fleet
