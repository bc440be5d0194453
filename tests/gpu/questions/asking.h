// What the questions share. An answer is a few fixed words and numbers, so that two can be
// compared:
//
//   runs sm_90
//   module: error 209 from cuModuleLoadData; library: error 209 from cuLibraryGetKernel
#pragma once

#include <functional>

#include "driver_calls.h"
#include "questions/samples.h"
#include "selection.h"

namespace cubinet::kit {

using Answer = std::string;

int cuda_level();
int attribute(CUdevice_attribute which, int device = 0);
int sm_of(int device);
std::string name_of(int device);

// Starts the driver, makes the first GPU's context current, and returns that GPU's sm number.
int start();

// What `attempt` returns, or the refusal that it meets.
Answer outcome(const std::function<Answer()>& attempt);

// All of these throw Refusal.
CUmodule load_module(const std::string& image);
CUlibrary load_library(const std::string& image);
CUfunction function_in(CUmodule module, const char* name = "count_threads");
CUfunction function_in(CUlibrary library);

// A number in the current context's memory, to which the sample kernels add one for each thread.
class Counter {
 public:
  Counter();
  void launch(CUfunction function, unsigned grid_x = 1, unsigned grid_y = 1, unsigned block = 1,
              CUstream stream = nullptr);
  int read() const;

 private:
  CUdeviceptr address_ = 0;
};

// Launches the sample's kernel, and says which image it came from.
Answer run(CUmodule module);
Answer run(CUlibrary library);

// Runs the image as a module and as a library, which refuse in different calls.
Answer run_both_ways(const std::string& image);

}  // namespace cubinet::kit
