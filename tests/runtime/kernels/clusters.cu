// Each way in which a source can declare its block and its cluster.
extern "C" {
__global__ void __block_size__((64, 1, 1), (2, 1, 1)) both_sizes(int* out) { *out = 1; }
__global__ void __block_size__((64, 1, 1)) block_only(int* out) { *out = 2; }
__global__ void __cluster_dims__(2, 1, 1) cluster_only(int* out) { *out = 3; }
__global__ void __cluster_dims__() any_cluster(int* out) { *out = 4; }
}
