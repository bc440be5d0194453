// An unused unnamed enumeration of the project numbers a later one.

enum { unused };
enum { factor = 5 };
template <class T>
__device__ __noinline__ int times(T t, int x) {
  return t * x;
}

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = times(factor, *out);
#else
  *out = 0;
#endif
}
