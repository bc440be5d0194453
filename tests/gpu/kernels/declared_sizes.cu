// Kernels that count the threads which run them.
extern "C" __global__ void __cluster_dims__() count_in_any(int* out) { atomicAdd(out, 1); }

#if __CUDACC_VER_MAJOR__ >= 13
extern "C" __global__ void __block_size__((64, 1, 1), (2, 2, 1)) count_in_fours(int* out) {
  atomicAdd(out, 1);
}
extern "C" __global__ void __block_size__((64, 1, 1)) count_in_ones(int* out) { atomicAdd(out, 1); }
#endif
