// Tile kernels beside an ordinary one. With NO_TILES, only the ordinary one.
__global__ void ordinary(int* p) { *p = 1; }

#ifndef NO_TILES
__tile__ int next(int x) { return x + 1; }

[[cutile::hint(0, occupancy = 2)]] __tile_global__ void hinted(int* p) { *p = next(*p); }

template <int N>
__tile_global__ void store(float* p, int at) {
  p[at] = N;
}
template __tile_global__ void store<4>(float*, int);

extern "C" __tile_global__ void guarded(int* p) {
#if !defined(GUARD) || __CUDA_ARCH__ >= GUARD
  *p = 3;
#endif
}
#endif
