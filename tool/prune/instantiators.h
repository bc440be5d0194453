// Finds the code, host code above all, that decides which kernels exist.
//
// A kernel template is compiled for each use. So whatever mentions one must stay, and if
// that is a template too, whatever mentions it in turn. The chain ends at an ordinary
// function, whose body instantiates what it uses whether or not anything calls it.
#pragma once

#include <vector>

#include "prune/conditions.h"

namespace cubinet {

bool is_device_variable(const Declaration& declaration);

// One flag for each declaration.
std::vector<bool> find_instantiators(const TokenizedSource& source, const Outline& outline,
                                     const Conditions& conditions);

}  // namespace cubinet
