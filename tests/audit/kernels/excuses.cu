// Built for sm_75, each of these only prints.
#include <cstdio>

__global__ void attend_sm80(float* out) {
#if __CUDA_ARCH__ >= 800
  out[threadIdx.x] *= 2;
#else
  printf("this kernel needs sm_80\n");
#endif
}

__global__ void greet() { printf("hello\n"); }
