// The surroundings of the Python package's tests. A target that uses this needs `python_rig`.
#pragma once

#include "harness/workspace.h"
#include "util/text.h"

namespace cubinet::test {

inline Environment simulated_machine(std::vector<std::string> python_path = {}) {
  python_path.push_back(source_path("tests/python"));
  return {{"PYTHONPATH", join(python_path, ":")},
          {"PYTHONDONTWRITEBYTECODE", "1"},
          {"LD_LIBRARY_PATH", built_path("tests/simulator/driver")},
          {"CUBINET_SIM_GPUS", "8.0,9.0"},
          {"SIMULATOR_CONTROLS", built_path("tests/python/libsimulator_controls.so")},
          {"OPS_BUNDLE", built_path("tests/python/python_ops.cubinet")}};
}

// Arguments for Python that run the GPU kit's script, with the host doing the kernels' work.
inline Arguments kit_checks_with_kernels() {
  return {"-c", "import runpy, simulated, sys; del sys.argv[0]; runpy.run_path(sys.argv[0])",
          source_path("tests/gpu/python_checks.py"), built_path("tests/python/python_ops.cubinet")};
}

}  // namespace cubinet::test
