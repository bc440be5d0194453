#include "cuda_project.h"

#include <set>

#include "util/text.h"

namespace cubinet::test {

void CudaProject::SetUp() {
  Project::SetUp();
  // Not every installed toolkit has the library that device LTO needs.
  toolkit = nvcc("13.2");
  write(source("fleet.toml"), "[pools.old]\ngpu = 'A100'\n[pools.new]\ngpu = 'H100'\n");
  write(source("hopper.cu"), R"(
    __global__ void hopper(int* p) { asm volatile("wgmma.fence.sync.aligned;"); *p = 1; }
    void launch_hopper() { hopper<<<1, 128>>>(nullptr); })");
  write(source("blackwell.cu"), "#error no pool meets this file's requirement\n");
}

Outcome CudaProject::configure_with(const std::string& body, Arguments options,
                                    const Environment& environment) const {
  write_project("CXX CUDA", body);
  options.insert(options.end(),
                 {"-DCMAKE_CUDA_COMPILER=" + toolkit.string(), "-DCMAKE_CUDA_COMPILER_WORKS=ON",
                  "-Werror=dev", "--no-warn-unused-cli"});
  Outcome outcome = configure(options, environment);
  outcome.err = replace_all(outcome.err, "\n  ", " ");
  return outcome;
}

Arguments CudaProject::images_in(const fs::path& file) const {
  const std::string listing = must_run({oracle("cuobjdump"), "-lelf", "-lptx", file});
  std::set<std::string> images;
  for (const std::string_view line : lines(listing))
    if (const size_t at = line.rfind("sm_"); at != std::string_view::npos)
      images.emplace(line.substr(at));
  return {images.begin(), images.end()};
}

Environment on_simulator(const std::string& gpus, const std::string& cuda) {
  return {
      {"LD_LIBRARY_PATH", SIMULATOR_DIR}, {"CUBINET_SIM_GPUS", gpus}, {"CUBINET_SIM_CUDA", cuda}};
}

}  // namespace cubinet::test
