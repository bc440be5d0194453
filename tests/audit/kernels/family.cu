// One module of a library: COUNT instantiations of a template called NAME.
#include <utility>

template <int N>
__global__ void NAME(int* out) {
  out[threadIdx.x] = N;
}

template <int... N>
void launch_each(int* out, std::integer_sequence<int, N...> /*all*/) {
  (NAME<N><<<1, 1>>>(out), ...);
}

[[gnu::used]] static void launch(int* out) {
  launch_each(out, std::make_integer_sequence<int, COUNT>());
}
