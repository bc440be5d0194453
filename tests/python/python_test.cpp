// Runs the Python package's tests. Those that need PyTorch are among the packages' tests.
#include "python/rig.h"

namespace cubinet::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Python : public Workspace {
 protected:
  Outcome python(Arguments arguments, Environment environment = {}) const {
    environment.merge(simulated_machine({built_path("lib/python/site-packages"), NUMPY_DIR}));
    arguments.insert(arguments.begin(), "python3");
    return run(arguments, environment);
  }

  // A cubin does not say what the parameters of a C kernel are.
  void expect_to_pass(const std::string& tests, const std::string& gpu = "sm_80") const {
    must_run({nvcc(), "-cubin", "-arch=" + gpu, source_path("tests/python/kernels.cu")});
    ASSERT_THAT(cubinet({"build", "kernels.cubin", "--gpu=" + gpu, "-o", "untyped.cubinet"}),
                ExitsWith(0));
    EXPECT_THAT(python({"-m", "unittest", tests}, {{"UNTYPED_BUNDLE", path("untyped.cubinet")}}),
                ExitsWith(0));
  }
};

TEST_F(Python, Arguments) { expect_to_pass("test_arguments"); }
TEST_F(Python, Bundles) { expect_to_pass("test_bundles"); }
TEST_F(Python, TensorMaps) { expect_to_pass("test_tensor_maps", "sm_90"); }
TEST_F(Python, Streams) { EXPECT_THAT(python({"-m", "unittest", "test_streams"}), ExitsWith(0)); }

TEST_F(Python, TheKitsChecksPassOnlyIfTheKernelsCompute) {
  const std::string script = source_path("tests/gpu/python_checks.py");
  const Outcome idle = python({script, built_path("tests/python/python_ops.cubinet")});
  EXPECT_THAT(idle, ExitsWith(1));
  EXPECT_THAT(idle.out, AllOf(HasSubstr("FAIL  arrays: the results differ"),
                              HasSubstr("FAIL  streams: the launch did not wait")));

  const Outcome computing = python(kit_checks_with_kernels());
  EXPECT_THAT(computing, ExitsWith(0));
  EXPECT_THAT(computing.out, AllOf(HasSubstr("pass  wrong device"), HasSubstr("pass  streams"),
                                   HasSubstr("skip  cupy: this Python has no cupy")));
}

TEST_F(Python, TheBenchmarkRuns) {
  EXPECT_THAT(python({source_path("tests/bench/python/launch_benchmark.py"), "1"}).out,
              testing::ContainsRegex("DLPack +[0-9.]+ "));
}

}  // namespace
}  // namespace cubinet::test
