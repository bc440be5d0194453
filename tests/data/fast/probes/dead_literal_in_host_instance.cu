// An instance that only the host uses has a literal for one target.

extern "C" __host__ __device__ int printf(const char*, ...);
template <class T>
__host__ __device__ void note(T) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 900
  printf("unsupported");
#endif
}
void on_host() { note(1); }
template <class T>
__global__ void print(T) {
  printf("live");
}
void start() { print<<<1, 1>>>(1); }
