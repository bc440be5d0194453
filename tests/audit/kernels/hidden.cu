// Kernels that only newer targets get to see.

template <class T>
__global__ void gemm(T* out) {
  out[threadIdx.x] *= 2;
}

template <class Function>
__global__ void apply(Function function) {
  function();
}

void run(float* narrow, double* wide) {
  gemm<<<1, 32>>>(wide);
  apply<<<1, 1>>>([=] __device__() { *wide = 1; });
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  gemm<<<1, 32>>>(narrow);
#endif
}
