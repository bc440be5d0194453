// A lambda of one target changes the numbers of later ones.

template <class F>
__global__ void apply(F f, int* out) {
  *out = f();
}
template <class F>
__device__ __noinline__ int call(F f) {
  return f();
}
void start(int* out) {
  apply<<<1, 1>>>([] __device__() { return 1; }, out);
}

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  int v = *out;
  *out = call([v] { return v * v; });
#else
  *out = 0;
#endif
}
