// The same kernel for the GPUs that Triton was not asked about. One warp sums one row.
//
// It takes the place of Triton's, so it has the same symbol and the same parameters. Those end
// with the two scratch pointers that Triton gives every kernel.
extern "C" __global__ void sum_rows(const float* matrix, float* sums, int columns,
                                    void* /*global_scratch*/, void* /*profile_scratch*/) {
  const float* row = matrix + static_cast<size_t>(blockIdx.x) * columns;
  float total = 0;
  for (int column = threadIdx.x; column < columns; column += warpSize) total += row[column];
  for (int distance = warpSize / 2; distance > 0; distance /= 2)
    total += __shfl_down_sync(~0u, total, distance);
  if (threadIdx.x == 0) sums[blockIdx.x] = total;
}
