// Decides whether a toolkit accepts a host compiler, and finds one that it does.
//
// The limits are read from the toolkit's own crt/host_config.h, and a compiler's
// version from the macros that this header tests, so there is no table to outgrow.
#pragma once

#include <optional>
#include <string_view>

#include "toolkit/host_probe.h"
#include "toolkit/toolkit.h"
#include "util/diagnostic.h"

namespace cubinet::toolkit {

struct HostLimit {
  std::string family;  // `gcc` or `clang`
  int newest = 0;      // major version
};

// From the `#error` lines of host_config.h, as the header or a compiler's output has them.
std::vector<HostLimit> read_host_limits(std::string_view text);

// `gcc 12 (/usr/bin/g++)`
std::string describe(const InstalledCompiler& compiler);

struct HostFit {
  InstalledCompiler compiler;
  fs::path header;  // empty if it was not found
  std::vector<HostLimit> limits;
  Fit fit = Fit::unknown;
  std::optional<Diagnostic> problem;  // whenever the fit is `no`
};

// Judges the compiler that nvcc would run here, with these flags and our environment.
HostFit judge_host_compiler(const Toolkit& toolkit, const Arguments& flags = {},
                            const fs::path& directory = {});

}  // namespace cubinet::toolkit
