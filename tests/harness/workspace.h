// What tests share: a scratch folder to run programs in, and the real parts.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "util/diagnostic.h"
#include "util/files.h"
#include "util/process.h"

namespace cubinet::test {

inline constexpr std::string_view newest_toolkit = "13.5";

// These throw if the part is missing, so that a test fails and never skips.
fs::path source_path(const fs::path& relative);
fs::path built_path(const fs::path& relative);
fs::path nvcc();                                // the toolkit that CMake found
fs::path nvcc(std::string_view version);        // `12.0`, `12.4`, `12.9`, `13.0`, `13.2` or `13.5`
fs::path oracle(std::string_view name);         // `cuobjdump`, `nvdisasm` or `nvprune`
fs::path pip_target();                          // where pip installed the newest toolkit
fs::path newest_oracle(std::string_view name);  // that toolkit's `cuobjdump` or `nvdisasm`
fs::path real_libcuda();
fs::path sccache();
fs::path redis_server();
fs::path cmake_4();
fs::path triton();  // for PYTHONPATH

// Programs run in the folder, with a cache of their own and none of the user's
// cubinet or nvcc settings.
class Workspace : public testing::Test {
 protected:
  fs::path path(const fs::path& name) const { return folder_ / "work" / name; }
  fs::path cache_path() const { return folder_ / "cache"; }
  fs::path write(const fs::path& name, std::string_view bytes) const;
  std::string read(const fs::path& name) const { return read_file(path(name)); }

  Invocation invocation(Arguments arguments, Environment environment = {}) const;
  Outcome run(Arguments arguments, Environment environment = {}) const;
  Outcome cubinet(Arguments arguments, Environment environment = {}) const;
  // Returns standard output, and throws with the program's words if it fails.
  std::string must_run(Arguments arguments, Environment environment = {}) const;

 private:
  TemporaryDirectory folder_;
};

// EXPECT_THAT(outcome, ExitsWith(0)) shows both streams when it fails.
MATCHER_P(ExitsWith, status, "") { return arg.status == status; }

// The rendered Error that `body` throws; empty if it throws none.
template <typename Body>
std::string error_from(Body body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace cubinet::test

namespace cubinet {
void PrintTo(const Outcome& outcome, std::ostream* stream);
}
