// Host code decides the order of two instances, which have shared variables for one target.

template <int N>
__host__ __device__ int cell(int i) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
  __shared__ int cells[N];
  cells[threadIdx.x] = i;
  __syncthreads();
  return cells[i];
#else
  return i;
#endif
}
int on_host() { return cell<64>(1); }
__global__ void probe(int* out) { *out = cell<32>(out[1]) + cell<64>(out[2]); }
