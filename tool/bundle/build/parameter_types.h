// Records the C++ type of each kernel parameter, which machine code does not have.
//
// A C++ kernel's symbol spells its types. That of an `extern "C"` kernel does not, but the compiler
// names the kernel's launch stub as if it were C++:
//
//   scale  ─▶  _Z5scalePKffi  ─▶  const float*, float, int
#pragma once

#include "core/manifest.h"
#include "toolkit/launch_stubs.h"

namespace cubinet::bundle {

// A type that is in doubt is left empty.
void add_parameter_types(Variant& variant, const toolkit::SignaturesByTarget& signatures);

}  // namespace cubinet::bundle
