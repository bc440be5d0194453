// Built for sm_80 and sm_90: things that look like stubs, and one that is.
__global__ void empty_everywhere() {}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
__global__ void only_on_hopper(int* p) { *p = 1; }
#endif

__global__ void gemm_sm90(int* p) {
#if __CUDA_ARCH__ >= 900
  *p = 2;
#endif
}

// The host launches one instantiation, and sm_80's compilation makes another as well.
template <int Width>
__global__ void copy(int* p) {
  *p = Width;
}

void launch(int* p) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
  copy<1><<<1, 1>>>(p);
#endif
  copy<8><<<1, 1>>>(p);
}

namespace {
__global__ void hidden(int* p) { *p = 3; }
}  // namespace

void launch_hidden(int* p) { hidden<<<1, 1>>>(p); }
