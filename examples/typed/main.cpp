// Launches kernels through the bundle's typed header. Swap two arguments, or pass a
// double*, and the host compiler refuses.

#include <cstdio>

#include "epilogue.h"
#include "ops.cubinet.hpp"

static_assert(OPS_CUBINET_TYPED, "this example needs a cubinet that has its scanner");

int main() try {
  const int n = 64;
  const int count = n * n;
  const cubinet::Stream stream = nullptr;
  auto* a = static_cast<float*>(ops::bundle().kernel("gemm").variable("matrices").address);
  float* b = a + count;
  float* c = b + count;

  ops::fill<float>(count / 256, 256, stream, a, 1, count);
  ops::fill(count / 256, 256, stream, b, 2, count);  // only fill<float> takes a float*
  ops::gemm({n / 16, n / 16}, {16, 16}, stream, a, b, c, n);
  ops::post::finish(cubinet::Launch(stream).grid(count / 256).block(256), c, Epilogue{0.5f, true},
                    count);

  std::printf("Launched four kernels from the %s image.\n",
              ops::bundle().kernel("gemm").load().target);
} catch (const cubinet::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
