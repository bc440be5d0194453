// Generates the source and the header that link a bundle into a program.
//
// The assembler copies the bytes with `.incbin`, because a compiler needs minutes and
// gigabytes for a large array. A standard payload goes in `.nv_fatbin`, where cuobjdump looks.
// The head goes in an allocated note, which strip and `--gc-sections` both keep; the note refers
// to the payload, and so keeps that too.
#pragma once

#include <string>

#include "formats/bundle/bundle_file.h"

namespace cubinet::bundle {

struct Embedding {
  std::string source;  // both C and C++; defines `NAME_cubinet`
  std::string header;  // depends on the name alone, so new kernels recompile no caller
};

// The source names the bundle by its absolute path. Throws Error if `name` is no C identifier.
// A `placeholder` takes the path's place, for a source that is completed where the bundle ends up.
Embedding embed_bundle(const formats::BundleFile& bundle, const std::string& name,
                       const std::string& placeholder = {});

// What C calls a bundle: `my_ops` for `my-ops`, as with CMake's MAKE_C_IDENTIFIER.
std::string identifier_of(std::string name);

// Throws Error unless the name is a C identifier. `option` is how the user gives another.
void check_embedding_name(const std::string& name, const std::string& option);

}  // namespace cubinet::bundle
