__device__ unsigned launches;

__global__ void count() { atomicAdd(&launches, 1); }
