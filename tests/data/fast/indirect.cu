// Device code and kernels that are reached without being named where they are used.
#include <algorithm>
#include <functional>
#include <tuple>
#include <variant>

#include <cuda_fp16.h>

// An overload and a specialisation that only types select.
namespace shapes {
struct Disc {
  float radius;
};
__device__ inline float area(Disc disc) { return 3 * disc.radius * disc.radius; }
}  // namespace shapes
template <typename T>
__device__ float area(T) {
  return 0;
}
template <typename T>
struct Weight {
  static constexpr int value = 1;
};
template <>
struct Weight<shapes::Disc> {
  static constexpr int value = 7;
};

// An operator whose class is never mentioned again.
struct Metres {
  float value;
  __device__ operator float() const { return value; }
};
struct Length {
  __device__ Length(Metres metres) : value(metres.value) {}
  float value;
};
__device__ inline float operator%(Length a, Length b) { return a.value - 2 * b.value; }
__device__ constexpr float operator""_km(unsigned long long count) { return 1000.0f * count; }

// A range and a tuple, through `begin`, `end` and `get`.
struct Pair {
  int first[2];
};
__device__ inline int* begin(Pair& pair) { return pair.first; }
__device__ inline int* end(Pair& pair) { return pair.first + 2; }
struct Swapped {
  int a, b;
};
template <>
struct std::tuple_size<Swapped> : std::integral_constant<size_t, 2> {};
template <size_t I>
struct std::tuple_element<I, Swapped> {
  using type = int;
};
template <size_t I>
__device__ int get(Swapped swapped) {
  return I == 0 ? swapped.b : swapped.a;
}

// A pragma that outlasts the unused function that holds it.
void host_only() {
#pragma pack(push, 1)
}
struct Packed {
  char tag;
  double value;
};
#pragma pack(pop)

constexpr int unroll_count = 2;

__global__ void indirect(float* out, Packed packed, Pair pair, Swapped swapped, __half half) {
  const shapes::Disc disc{out[0]};
  out[0] = area(disc) * Weight<decltype(shapes::Disc{})>::value;
  out[1] = Metres{out[1]} % Metres{out[2]} + 3_km + packed.value + __half2float(half * half);
  for (const int item : pair) out[2] += item;
  const auto [x, y] = swapped;
#pragma unroll unroll_count
  for (int i = x; i < y; ++i) out[i] *= 2;
}

// Kernel templates that host code instantiates from afar.
template <typename T>
__global__ void fill(T* out) {
  *out = T(sizeof(T));
}
template <typename Body>
__global__ void run(Body body) {
  body();
}

struct Filler {
  template <typename T>
  void operator()(T) const {
    fill<T><<<1, 1>>>(nullptr);
  }
};
auto make_filler() { return Filler(); }
void through_a_library(std::variant<short, double> value) { std::visit(make_filler(), value); }

template <typename T>
struct Buffer {
  ~Buffer();
  T* data;
};
template <typename T>
Buffer<T>::~Buffer() {
  fill<<<1, 1>>>(data);
}
using Bytes = Buffer<unsigned char>;
void through_a_destructor() { Bytes bytes{}; }

template <typename T>
struct Vector {};
template <typename T>
void operator+(Vector<T>, Vector<T>) {
  fill<T><<<1, 1>>>(nullptr);
}
Vector<long> vector;
void through_an_operator() { vector + vector; }

template <typename T>
struct Handle {};
template <typename T>
void swap(Handle<T>&, Handle<T>&) {
  fill<T><<<1, 1>>>(nullptr);
}
void through_argument_lookup(Handle<float>* handles) { std::iter_swap(handles, handles + 1); }

struct Unit {};
template <typename T>
void operator*(typename std::decay<T>::type*, T) {
  fill<<<1, 1>>>(static_cast<std::conditional_t<true, unsigned, T>*>(nullptr));
}
void through_an_operator_on_a_trait() { nullptr* Unit(); }

void through_a_lambda(int* out) {
  run<<<1, 1>>>([=] __device__() { *out = 1; });
}
