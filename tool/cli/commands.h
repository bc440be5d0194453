// Every subcommand; each is defined in the file of its name.
#pragma once

#include <memory>

#include "cli/command.h"

namespace cubinet {}  // namespace cubinet
