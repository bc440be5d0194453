// The `main` of every test program. It makes results independent of the caller's environment.
//
// cubinet, nvcc, the host compiler, CMake, sccache and the driver read hundreds of variables
// between them. So this file lists the few that stay, and every other one is cleared, both for
// the tests and for the programs that they start.
#include <gmock/gmock.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace {

bool stays(std::string_view name) {
  // These say where the machine keeps its programs and libraries, and how much of it to use.
  constexpr std::string_view names[] = {"PATH",
                                        "HOME",
                                        "TMPDIR",
                                        "LD_LIBRARY_PATH",
                                        "PKG_CONFIG_PATH",
                                        "CMAKE_PREFIX_PATH",
                                        "CMAKE_BUILD_PARALLEL_LEVEL"};
  return name.starts_with("GTEST_") || std::ranges::count(names, name) > 0;
}

void clear_environment() {
  std::vector<std::string> names;
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    names.emplace_back(text.substr(0, text.find('=')));
  }
  for (const std::string& name : names)
    if (!stays(name)) unsetenv(name.c_str());
  setenv("LANG", "C.UTF-8", 1);
}

}  // namespace

int main(int argc, char** argv) {
  clear_environment();
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
