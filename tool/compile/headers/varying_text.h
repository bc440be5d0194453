// Finds the files that may preprocess differently for another target.
//
//   #if __CUDA_ARCH__ >= 800     varies, since the command lines differ in that macro
//   #define STAGES 3             so STAGES varies
//   #endif
//   #define DEPTH (STAGES + 1)   and DEPTH, and so does any file that has the word DEPTH
//
// It errs towards more. Every definition of a macro counts, whatever its conditions. And text
// varies if it can reach both `##` and a word from which, with up to three others, a varying name
// is made.
#pragma once

#include <set>

#include "compile/headers/include_tree.h"

namespace cubinet::compile {

// The macros in which the targets' command lines differ.
struct TargetMacros {
  std::map<std::string, std::set<std::string>> in_value;
  std::set<std::string> in_presence;
};

struct VaryingText {
  std::set<const WrittenFile*> files;
  std::set<const WrittenDirective*> conditional_includes;  // that another target may not share
};

// Throws CannotDerive.
VaryingText find_varying_text(const IncludeTree& tree, const TargetMacros& macros);

}  // namespace cubinet::compile
