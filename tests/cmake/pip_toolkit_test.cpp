// Both functions, with the newest toolkit as pip installs it.
#include "cuda_project.h"

namespace cubinet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

using PipToolkit = CudaProject;

TEST_F(PipToolkit, ATargetIsPlannedBuiltAndChecked) {
  toolkit = nvcc("13.5");
  write(source("main.cpp"), "int main() {}\n");
  ASSERT_THAT(configure_with("add_executable(app main.cpp k.cu)\n"
                             "cubinet_target(app GPUS H100@580 Rubin@620 PTX none)"),
              ExitsWith(0));
  ASSERT_THAT(build(), ExitsWith(0));
  EXPECT_THAT(must_run({newest_oracle("cuobjdump"), "-lelf", built("app")}),
              HasSubstr("sm_107.cubin"));
}

TEST_F(PipToolkit, ABundleAndTheCudaRuntimeComeFromTheToolkitThatCudacxxNames) {
  write_app_project("C CXX", R"cmake(
    cubinet_find_toolkit(13.5 REQUIRED)
    cubinet_add_bundle(ops GPUS Rubin SOURCES k.cu)
    add_executable(shared version.c)
    target_link_libraries(shared PRIVATE CUDA::cudart)
    add_executable(static version.c)
    target_link_libraries(static PRIVATE CUDA::cudart_static))cmake");
  write(source("version.c"), R"(#include <cuda_runtime_api.h>
    int main(void) { int v = 0; cudaRuntimeGetVersion(&v); return v != 13050 || v != CUDART_VERSION; })");
  for (const fs::path& program : {cmake, cmake_4()}) {
    SCOPED_TRACE(program);
    cmake = program;
    fs::remove_all(built(""));
    ASSERT_THAT(configure({}, {{"CUDACXX", nvcc("13.5")}}), ExitsWith(0));
    const Manifest manifest = build_and_run();
    EXPECT_THAT(targets_of(manifest), ElementsAre("sm_107", "compute_107"));
    EXPECT_THAT(manifest.modules[0].variants[0].toolkit, StartsWith("13.5"));
    EXPECT_THAT(run({built("shared")}), ExitsWith(0));
    EXPECT_THAT(run({built("static")}), ExitsWith(0));
  }
}

TEST_F(PipToolkit, ARootWinsOverCudacxx) {
  write_project("CXX", "cubinet_find_toolkit(REQUIRED)\nmessage(STATUS \"has ${CUDA_CUDART}\")");
  const fs::path root = nvcc("13.5").parent_path().parent_path();
  EXPECT_THAT(configure({"-DCUDAToolkit_ROOT=" + root.string()}, {{"CUDACXX", nvcc("12.4")}}).out,
              HasSubstr("has " + (root / "lib/libcudart.so.13").string()));
}

}  // namespace
}  // namespace cubinet::test
