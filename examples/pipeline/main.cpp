// A consumer of the package that the pipelines make. It needs no toolkit and no cubinet tool.

#include <cstdio>

#include "ops.cubinet.hpp"

int main() try {
  const cubinet::Kernel kernel = ops::bundle().kernel("scale");
  auto* samples = static_cast<float*>(kernel.variable("samples").address);
  kernel.launch(cubinet::Launch().grid(1).block(256), samples, 2.0f, 256);
  std::printf("Launched scale from the %s image.\n", kernel.load().target);
} catch (const cubinet::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
