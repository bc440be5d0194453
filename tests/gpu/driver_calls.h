// Calls the driver directly, with neither the CUDA runtime nor cubinet's loader in between.
//
//   MUST(cuMemAlloc, &address, size);                   // throws Refusal
//   CUresult result = DRIVER(cuCtxSynchronize)();
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace cubinet::kit {

struct Refusal : std::runtime_error {
  Refusal(const char* call, CUresult result)
      : std::runtime_error("error " + std::to_string(result) + " from " + call) {}
};

// The first call loads the driver, so the driver's variables can be set until then.
inline void* driver_symbol(const char* symbol) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) throw std::runtime_error("libcuda.so.1 cannot be opened: is there a driver?");
  return dlsym(library, symbol);
}

// Names cannot tell, since the simulator replays those of real cards.
inline bool is_simulated() { return driver_symbol("cubinet_simulated_driver") != nullptr; }

template <typename Function>
Function* driver_function(const char* symbol) {
  void* address = driver_symbol(symbol);
  if (!address) throw std::runtime_error(std::string("the driver lacks ") + symbol);
  return reinterpret_cast<Function*>(address);
}

inline void must(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) throw Refusal(call, result);
}

// In two steps, because cuda.h's macros turn some names into versioned symbols.
#define FIND_SYMBOL(symbol) cubinet::kit::driver_function<decltype(symbol)>(#symbol)
#define DRIVER(name) FIND_SYMBOL(name)
#define MUST(name, ...) cubinet::kit::must(DRIVER(name)(__VA_ARGS__), #name)

inline CUcontext primary_context(int device) {
  CUcontext context = nullptr;
  MUST(cuDevicePrimaryCtxRetain, &context, device);
  return context;
}

}  // namespace cubinet::kit
