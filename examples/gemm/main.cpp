// Shows which image each pool of the fleet gets, then multiplies two matrices on the
// best local GPU and checks the product against the CPU.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cubinet/cubinet.hpp>
#include <memory>
#include <random>
#include <stdexcept>
#include <vector>

#include "kernels.cubinet.h"

namespace {

// No multiple of any tile, so that the edges are checked too.
constexpr int m = 130;
constexpr int n = 140;
constexpr int k = 170;

using Matrix = std::vector<float>;
using DeviceMatrix = std::unique_ptr<void, decltype(&cudaFree)>;

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// Small whole numbers, so that the product is exact in any order of summing.
Matrix random_matrix(int rows, int columns) {
  static std::minstd_rand random(std::random_device{}());
  Matrix matrix(rows * static_cast<size_t>(columns));
  for (float& value : matrix) value = static_cast<float>(random() % 17) - 8;
  return matrix;
}

DeviceMatrix to_device(const Matrix& matrix) {
  void* address = nullptr;
  check(cudaMalloc(&address, matrix.size() * sizeof(float)));
  DeviceMatrix copy(address, cudaFree);
  check(cudaMemcpy(address, matrix.data(), matrix.size() * sizeof(float), cudaMemcpyHostToDevice));
  return copy;
}

Matrix multiply_on_gpu(const cubinet::Kernel& gemm, const Matrix& a, const Matrix& b) {
  Matrix c = random_matrix(m, n);
  const DeviceMatrix device_a = to_device(a);
  const DeviceMatrix device_b = to_device(b);
  const DeviceMatrix device_c = to_device(c);
  // The grid, block and shared memory follow from the variant that this GPU gets.
  gemm.launch(cubinet::Launch().work({n, m}), device_a.get(), device_b.get(), device_c.get(), m, n,
              k);
  check(cudaMemcpy(c.data(), device_c.get(), c.size() * sizeof(float), cudaMemcpyDeviceToHost));
  return c;
}

Matrix multiply_on_cpu(const Matrix& a, const Matrix& b) {
  Matrix c(size_t{m} * n);
  for (int row = 0; row < m; ++row)
    for (int i = 0; i < k; ++i)
      for (int column = 0; column < n; ++column)
        c[row * n + column] += a[row * k + i] * b[i * n + column];
  return c;
}

void show(const char* where, int sm, const cubinet_choice& choice) {
  std::printf("  %-14s sm_%-3d gets %s of %s: %ux%u tiles, %u bytes of dynamic shared memory\n",
              where, sm, choice.target, choice.source, choice.tile.x, choice.tile.y,
              choice.dynamic_shared_memory);
}

void show_fleet(const cubinet::Bundle& bundle, const cubinet::Kernel& gemm) {
  std::printf("The fleet:\n");
  for (const cubinet_gpu* pool : bundle.pools()) {
    const cubinet::Prediction prediction = gemm.predict(*pool);
    if (!prediction.choice) throw std::runtime_error(prediction.why);
    show(pool->name, pool->sm, *prediction.choice);
  }
}

bool run(const cubinet::Bundle& bundle, const cubinet::Kernel& gemm) {
  const cubinet_ranked_gpu& best = *bundle.ranked_gpus().front();
  check(cudaSetDevice(best.device));
  show(best.gpu->name, best.gpu->sm, gemm.load());

  const Matrix a = random_matrix(m, k);
  const Matrix b = random_matrix(k, n);
  const bool is_right = multiply_on_gpu(gemm, a, b) == multiply_on_cpu(a, b);
  std::printf("The %dx%dx%d product %s the CPU's.\n", m, n, k,
              is_right ? "equals" : "DIFFERS from");
  return is_right;
}

bool means_no_gpu(cubinet_status status) {
  return status == CUBINET_ERROR_NO_DRIVER || status == CUBINET_ERROR_STUB_DRIVER ||
         status == CUBINET_ERROR_NO_DEVICE;
}

}  // namespace

int main() {
  try {
    const cubinet::Bundle bundle(kernels_cubinet);
    const cubinet::Kernel gemm = bundle.kernel("gemm");
    show_fleet(bundle, gemm);
    std::printf("\nThis machine:\n");
    return run(bundle, gemm) ? 0 : 1;
  } catch (const cubinet::Error& error) {
    std::printf("%s\n\nNothing ran on a GPU.\n", error.what());
    return means_no_gpu(error.status()) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gemm: %s\n", error.what());
    return 1;
  }
}
