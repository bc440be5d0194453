#pragma once

#include <string>

#include "support/terminal.h"

namespace cubinet {

// Wrapped to fit that stream's terminal.
std::string launcher_help(Stream stream);

}  // namespace cubinet
