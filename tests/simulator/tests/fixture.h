// Drives the simulator as a program drives the real driver.
#pragma once

#include <cstdlib>
#include <set>

#include "harness/workspace.h"
#include "simulator.h"

#define ASSERT_OK(call) ASSERT_EQ(call, CUDA_SUCCESS)
#define EXPECT_OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

namespace cubinet::sim {

class Simulator : public test::Workspace {
 protected:
  void TearDown() override {
    for (const char* name : variables_) unsetenv(name);
  }

  void set_variable(const char* name, const std::string& value) {
    variables_.insert(name);
    setenv(name, value.c_str(), 1);
  }

  static CUcontext use_device(int device) {
    CUcontext context = nullptr;
    EXPECT_OK(cuDevicePrimaryCtxRetain(&context, device));
    EXPECT_OK(cuCtxSetCurrent(context));
    return context;
  }

  static void play(const Machine& machine) {
    configure(machine);
    ASSERT_OK(cuInit(0));
    use_device(0);
  }

  static Machine gpu(int sm, int cuda = CUDA_VERSION) { return {{{sm}}, cuda}; }

  static fs::path image_path(const std::string& name) {
    return test::built_path("tests/simulator/tests/" + name);
  }

  static std::string image(const std::string& name) { return read_file(image_path(name)); }

  /// Packs built images, named like "sm_80.cubin", with the real fatbinary.
  std::string fatbin(const std::vector<std::string>& names, const std::string& mode = "none") {
    Arguments command{test::nvcc().replace_filename("fatbinary"), "-64", "--create=out",
                      "--compress-all", "--compress-mode=" + mode};
    for (const std::string& name : names) {
      const std::string sm = fs::path(name.substr(name.find('_') + 1)).stem();
      const std::string kind = name.ends_with(".ptx") ? "ptx" : "elf";
      command.push_back("--image3=kind=" + kind + ",sm=" + sm +
                        ",file=" + image_path(name).string());
    }
    must_run(command);
    return read("out");
  }

  static CUlibrary library(const std::string& bytes) {
    CUlibrary handle = nullptr;
    EXPECT_OK(cuLibraryLoadData(&handle, bytes.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    return handle;
  }

  static CUkernel kernel(CUlibrary from, const char* name) {
    CUkernel handle = nullptr;
    EXPECT_OK(cuLibraryGetKernel(&handle, from, name));
    return handle;
  }

  static CUfunction function(CUkernel of) {
    CUfunction handle = nullptr;
    EXPECT_OK(cuKernelGetFunction(&handle, of));
    return handle;
  }

  static CUfunction function(const std::string& bytes, const char* name) {
    return function(kernel(library(bytes), name));
  }

  /// Launches a kernel that takes one pointer, or nothing.
  static CUresult launch(void* code, unsigned threads = 32, unsigned shared_memory = 0,
                         CUstream stream = nullptr) {
    CUdeviceptr pointer = 0;
    void* parameters[] = {&pointer};
    return cuLaunchKernel(static_cast<CUfunction>(code), 1, 1, 1, threads, 1, 1, shared_memory,
                          stream, parameters, nullptr);
  }

 private:
  std::set<const char*> variables_;
};

}  // namespace cubinet::sim
