// The same product as gemm_portable.cu, for GPUs with asynchronous copies (8.0 and later)
// and 130 KiB of shared memory. A block computes a 128 x 128 tile of C, and a thread 8 x 8
// elements of it. While one slab of k is multiplied, the next three are on their way.
#include <cuda_pipeline_primitives.h>

constexpr int side = 16;  // threads along each side of the block
constexpr int threads = side * side;
constexpr int tile = 128;
constexpr int per_thread = tile / side;
constexpr int depth = 32;  // of a slab
constexpr int stages = 4;

struct Slab {
  float a[tile][depth + 1];  // padded, so that neighbouring rows fall in different banks
  float b[depth][tile];
};
static_assert(stages * sizeof(Slab) == 133120, "cubinet.toml declares this as shared_memory");

// Starts to copy one element of a matrix. Beyond its edges there are zeros.
static __device__ void fetch(float* to, const float* matrix, long long row, long long column,
                             int rows, int columns) {
  if (row < rows && column < columns)
    __pipeline_memcpy_async(to, matrix + row * columns + column, sizeof(float));
  else
    *to = 0;
}

extern "C" __global__ void __launch_bounds__(threads)
    gemm(const float* a, const float* b, float* c, int m, int n, int k) {
  extern __shared__ Slab ring[];

  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const long long top = blockIdx.y * tile;
  const long long left = blockIdx.x * tile;
  const int slabs = (k + depth - 1) / depth;

  // Commits even past the last slab, so that a fixed number of batches is always in flight.
  const auto fetch_slab = [&](int slab) {
    Slab& to = ring[slab % stages];
    const int first = slab * depth;
    for (int i = y * side + x; slab < slabs && i < tile * depth; i += threads) {
      fetch(&to.a[i / depth][i % depth], a, top + i / depth, first + i % depth, m, k);
      fetch(&to.b[i / tile][i % tile], b, first + i / tile, left + i % tile, k, n);
    }
    __pipeline_commit();
  };

  float sums[per_thread][per_thread] = {};
  for (int slab = 0; slab < stages - 1; ++slab) fetch_slab(slab);
  for (int slab = 0; slab < slabs; ++slab) {
    __pipeline_wait_prior(stages - 2);
    // Now every thread's part of this slab has arrived, and none still reads the one before,
    // whose place the next fetch takes.
    __syncthreads();
    fetch_slab(slab + stages - 1);

    const Slab& from = ring[slab % stages];
    for (int step = 0; step < depth; ++step)
      for (int i = 0; i < per_thread; ++i)
        for (int j = 0; j < per_thread; ++j)
          sums[i][j] += from.a[y + i * side][step] * from.b[step][x + j * side];
  }

  for (int i = 0; i < per_thread; ++i) {
    for (int j = 0; j < per_thread; ++j) {
      const long long row = top + y + i * side;
      const long long column = left + x + j * side;
      if (row < m && column < n) c[row * n + column] = sums[i][j];
    }
  }
}
