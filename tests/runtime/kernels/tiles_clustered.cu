extern "C" __global__ void __block_size__((32, 2, 1), (2, 3, 1)) tiles(int* out) { *out = 4; }
