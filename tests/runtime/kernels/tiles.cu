extern "C" __global__ void tiles(int* out) { *out = 1; }
