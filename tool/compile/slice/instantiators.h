// Finds the code, host code above all, that decides which templates become device code.
//
//   template <int N> __global__ void k();
//   template <int N> void launch() { k<N><<<1, 1>>>(); }  // stays, and so do its users
//   void choose() { launch<3>(); }                        // stays, and ends the chain
//   int main() { choose(); }                              // may go
//
// A kernel template is compiled for each use. So whatever mentions one must stay, and if
// that is a template too, whatever mentions it in turn. The chain ends at an ordinary
// function, whose body instantiates what it uses whether or not anything calls it.
//
// The chain can be followed by name only through functions that a caller has to name. If it
// reaches anything else, such as a class or an operator, all code outside the platform stays.
// Where the platform has kernel templates of its own, as Thrust does, everything stays.
#pragma once

#include <vector>

#include "compile/slice/outline.h"

namespace cubinet::compile {

bool is_device_variable(const Declaration& declaration);

// One flag for each declaration.
std::vector<bool> find_instantiators(const TokenizedSource& source, const Brackets& brackets,
                                     const Outline& outline);

}  // namespace cubinet::compile
