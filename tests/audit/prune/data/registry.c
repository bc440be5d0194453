/* Stands in for the CUDA runtime, and prints each fatbin and kernel name that it is given. */
#include <stdint.h>
#include <stdio.h>

struct Wrapper {
  int magic;
  int version;
  const uint64_t* fatbin;
};

void print_fatbin(const uint64_t* fatbin) { fwrite(fatbin, 1, 16 + fatbin[1], stdout); }

void* __cudaRegisterFatBinary(struct Wrapper* wrapper) {
  print_fatbin(wrapper->fatbin);
  return wrapper;
}

void __cudaRegisterFunction(void* handle, void* stub, const char* name) { puts(name); }
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}
void __cudaInitModule(void) {}
void __cudaPushCallConfiguration(void) {}
void __cudaPopCallConfiguration(void) {}
void cudaLaunchKernel(void) {}
