// The code of every sample image. `built_as` says which image of a fatbin the driver took.
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define IS_SPECIFIC 1
#else
#define IS_SPECIFIC 0
#endif

__device__ int built_as[3] = {IS_PTX, __CUDA_ARCH__ / 10, IS_SPECIFIC};

extern "C" __global__ void count_threads(int* out) { atomicAdd(out, 1); }

#ifdef WITH_CLUSTERS
extern "C" __global__ void __cluster_dims__(2, 1, 1) count_in_twos(int* out) { atomicAdd(out, 1); }

extern "C" __global__ void __block_size__((64, 1, 1), (2, 2, 1)) count_in_fours(int* out) {
  atomicAdd(out, 1);
}
#endif
