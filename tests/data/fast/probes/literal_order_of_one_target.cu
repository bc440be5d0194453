// Host code decides the order of literals that only one target has.

extern "C" __host__ __device__ int printf(const char*, ...);
template <int N>
__host__ __device__ void note() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
  if constexpr (N == 1)
    printf("one");
  else
    printf("two");
#endif
}
void on_host() { note<2>(); }
__global__ void probe() {
  note<1>();
  note<2>();
}
