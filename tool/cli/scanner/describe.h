// Turns a parsed source into facts: its kernels, and the types that they take.
#pragma once

#include <clang/Basic/SourceLocation.h>

#include <vector>

#include "bundle/typed/facts.h"

namespace clang {
class ASTContext;
}

namespace cubinet::cli {

namespace facts = bundle::facts;

// `target_tests` are the places where the user's code asks which target it is compiled for.
void describe_kernels(clang::ASTContext& context,
                      const std::vector<clang::SourceLocation>& target_tests, facts::View& view);

}  // namespace cubinet::cli
