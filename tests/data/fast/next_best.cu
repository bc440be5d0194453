// Each value here has a next best answer, which C++ takes in silence if a declaration is gone.
#include <type_traits>

#include <cuda_fp16.h>

// A specialisation for an alias that has the name of a class.
namespace detail {
template <typename T>
struct wider {
  using type = long;
};
}  // namespace detail
template <typename T>
using wider = typename detail::wider<T>::type;
template <typename T>
constexpr int rank = 1;
template <>
constexpr int rank<wider<int>> = 2;

// A specialisation whose less-than reads like a bracket.
constexpr int twice(int n) { return 2 * n; }
constexpr int zero = 0;
template <int N, typename = std::true_type>
constexpr int steps = 1;
// clang-format off
template <int N>
constexpr int steps<N, std::bool_constant<N<2>> = N > zero ? twice(N) : 3;
// clang-format on

// Operators of the host, for which operands only convert.
struct Raw {};
struct FromRaw {
  FromRaw(Raw);
};
struct Inherited : FromRaw {
  using FromRaw::FromRaw;
};
bool operator%(Inherited, Inherited);
bool operator not_eq(Inherited, Inherited);
template <typename T>
constexpr int divides = requires(T t) { t % t; };
template <typename T>
constexpr int compares = requires(T t) { t != t; };
template <typename T>
constexpr int adds = requires(T t) { t + t; };

// An overload and a deduction guide under constraints with words for operators.
template <typename T>
concept Number = std::is_arithmetic_v<T>;
template <typename T>
char promote(T);
template <typename T>
  requires Number<T> or std::is_enum_v<T> or (sizeof(T) == 3)
long promote(T);
template <typename T>
struct Box {
  __device__ Box(T) {}
  T value;
};
template <typename T>
  requires Number<T> and Number<T> and (sizeof(T) < 4)
Box(T) -> Box<int>;

// A friend that only host code defines.
template <int>
struct Flag {
  friend constexpr int is_set(Flag);
};
template <int N>
struct Setter {
  friend constexpr int is_set(Flag<N>) { return 1; }
};
int set_flag() { return sizeof(Setter<0>); }
template <typename T, int = is_set(T{})>
char read_flag(int);
template <typename T>
long read_flag(...);

// Code that never runs on the device, but decides the order of its strings.
extern "C" __host__ __device__ int printf(const char*, ...);
template <typename T>
__host__ __device__ int first(T) {
  return printf("first");
}
template <typename T>
__host__ __device__ int second(T) {
  return printf("second");
}
int second_comes_first() { return second(1); }

__global__ void answers(int* out) {
  out[0] = rank<long>;
  out[1] = steps<1>;
  out[2] = divides<Raw>;
  out[3] = compares<Raw>;
  out[4] = adds<__half_raw>;
  out[5] = sizeof(promote(1));
  out[6] = sizeof(Box('a'));
  out[7] = sizeof(read_flag<Flag<0>>(0));
  out[8] = first(1) + second(1);
}
