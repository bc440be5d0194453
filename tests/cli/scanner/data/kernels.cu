#include <cuda_fp16.h>

#include "shared.h"

struct Node {
  Node* next;
  geo::Shape shape;
  alignas(16) __half gain;
  float alpha = 1.5f;
  char tag[2][3];
};
struct Relu {};
struct alignas(64) Map {
  char bytes[64];
};
struct Flags {
  unsigned a : 3, b : 5;
};

__global__ void gemm(const float* a, const float* __restrict__ b, float* c, int n) {}
extern "C" __global__ void plain(char grid, long stream, unsigned) {}
static __global__ void internal() {}
namespace {
__global__ void hidden(bool on) {}
}  // namespace
namespace ops {
__global__ void inside(int x) {}
}  // namespace ops
namespace nn {
inline namespace v2 {
__global__ void scale(float x) {}
__global__ void scale(double x) {}
}  // namespace v2
}  // namespace nn

template <typename T, int n>
__global__ void fill(T* values, T value) {}
template __global__ void fill<float, 2>(float*, float);
template __global__ void fill<short, 4>(short*, short);
template <typename Op, geo::Order order, Mode mode, bool... more>
__global__ void apply(Op op) {}
void instantiate() { apply<Relu, geo::Order::by_column, quick, true><<<1, 1>>>({}); }
template <typename T>
__global__ void nameless(T* values) {}
template __global__ void nameless<Range>(Range*);

__global__ void own(char first, geo::Shape shape, geo::Vector<short, 2> v, geo::Order order) {}
__global__ void from_c(Range range, Mode mode, const Range* many) {}
__global__ void copied(Node node) {}
__global__ void odd(char first, Map map, Flags flags, int (*rows)[4]) {}
__global__ void halves(const __half* in, __half gain, __half2 pair) {}
__global__ void vectors(float2 v) {}
