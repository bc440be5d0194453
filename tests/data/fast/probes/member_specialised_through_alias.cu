// A member is specialised through an alias that nothing else names.

template <class T>
struct Box {
  __device__ static int get() { return 1; }
};
using IntBox = Box<int>;
template <>
__device__ int IntBox::get() {
  return 2;
}

__global__ void probe(int* out) {
#if __CUDA_ARCH__ < 900
  *out = Box<int>::get();
#else
  *out = 0;
#endif
}
