__device__ int last_number;

__global__ void greet(int number) { atomicExch(&last_number, number); }
