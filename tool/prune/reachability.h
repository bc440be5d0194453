// Decides which declarations can affect device code.
//
// Kernels, device variables, external device functions and the code that instantiates
// kernels are kept, and so is every declaration of every name that something kept
// mentions. Names are compared without scopes or types, so overloads stay together.
#pragma once

#include <vector>

#include "prune/conditions.h"

namespace cubinet {

// One flag for each declaration. Throws CannotPrune.
std::vector<bool> reachable_declarations(const TokenizedSource& source, const Outline& outline,
                                         const Conditions& conditions);

}  // namespace cubinet
