#pragma once

inline __device__ const char* spare() { return "spare"; }
inline __device__ const char* live() { return "live"; }
#if __CUDA_ARCH__ < 900
static __device__ const char* dead() { return spare(); }
#endif
