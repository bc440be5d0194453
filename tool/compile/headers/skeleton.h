// Preprocesses a source for other targets from its output for one, by reading again only the files
// that vary.
//
// The *skeleton* is one file with the text of those, and with only the macros of all others. The
// real preprocessor runs on it, and the others' output is spliced back in:
//
//   a.h, which varies           skeleton                    output for sm_80, after splicing
//   #include "b.h"              #define N 4                 int f(int);      <- b.h, as recorded
//   #if __CUDA_ARCH__ < 900     #if __CUDA_ARCH__ < 900
//   int x = f(N);               int x = f(N);               int x = f(4);
//   #endif                      #endif
//
// A target may leave out an `#include` that the first one had, but not add one.
#pragma once

#include <optional>

#include "compile/headers/varying_text.h"

namespace cubinet::compile {

class Skeleton {
 public:
  // `dump` is the output of `-dD`, and must outlive this. Throws CannotDerive.
  Skeleton(std::string_view dump, const std::filesystem::path& directory,
           const TargetMacros& macros);

  // What to preprocess, with `-dD` and without `-include`.
  const std::string& input() const { return input_; }
  // Takes the output for the first target, and throws CannotDerive unless that gives `dump` back.
  void confirm(std::string_view output);
  // What `-dD` would give for the target of that output. Throws CannotDerive.
  std::string splice(std::string_view output) const;

 private:
  class Writer;

  // A stretch of the dump between two files that vary.
  struct Piece {
    std::string_view text;
    bool is_required = false;  // because a later `#include` of its files was skipped
  };

  std::string splice(std::string_view output, std::set<std::string>& idle_includes) const;

  std::string_view dump_;
  std::string input_;
  std::vector<Piece> pieces_;
  std::set<std::string> idle_includes_;  // that the first target met, and that entered no file
};

}  // namespace cubinet::compile
