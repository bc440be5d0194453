// What the tests of `fast` mode share.
#pragma once

#include <fmt/core.h>

#include "cli/launcher/compiling.h"
#include "compile/cache/statistics.h"

namespace cubinet::test {

// The last is the witness.
inline Arguments compile_for(std::initializer_list<int> sms) {
  Arguments flags{"-c", "k.cu"};
  for (const int sm : sms)
    flags.push_back(fmt::format("-gencode=arch=compute_{0},code=[sm_{0},compute_{0}]", sm));
  return flags;
}

class FastMode : public Compiling {
 protected:
  FastMode() { environment["CUBINET_MODE"] = "fast"; }

  uint64_t fast(std::string_view what) const {
    return count(std::string(compile::counter::fast_mode).append(what));
  }
  uint64_t sliced() const { return fast("run on pruned text"); }
  uint64_t runs_of(std::string_view tool) const {
    return count(std::string(compile::counter::stage_run).append(tool));
  }
  void expect_nvccs_object(const std::string& source, const Arguments& arguments) const {
    SCOPED_TRACE(source);
    write("k.cu", source);
    EXPECT_EQ(expect_as_nvcc(arguments), Way::staged);
  }
};

}  // namespace cubinet::test
