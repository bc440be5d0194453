// Each block writes its cluster's size times 100, plus its own rank in it.
extern "C" __global__ void ranks(int* out) {
  unsigned rank = 0;
  unsigned size = 0;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
  out[blockIdx.x] = size * 100 + rank;
}
