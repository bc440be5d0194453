// C = A * B for row-major A (m x k), B (k x n) and C (m x n), on any GPU.
// A block computes one 16 x 16 tile of C, and a thread one element.

extern "C" __global__ void gemm(const float* a, const float* b, float* c, int m, int n, int k) {
  constexpr int tile = 16;
  __shared__ float a_tile[tile][tile];
  __shared__ float b_tile[tile][tile];

  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const long long row = blockIdx.y * tile + y;
  const long long column = blockIdx.x * tile + x;

  float sum = 0;
  for (long long first = 0; first < k; first += tile) {
    a_tile[y][x] = row < m && first + x < k ? a[row * k + first + x] : 0.0f;
    b_tile[y][x] = first + y < k && column < n ? b[(first + y) * n + column] : 0.0f;
    __syncthreads();
    for (int i = 0; i < tile; ++i) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}
