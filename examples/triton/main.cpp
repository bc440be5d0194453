// Shows which image each pool of the fleet gets, then sums the rows of a matrix on every
// local GPU and checks the sums against the CPU.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cubinet/cubinet.hpp>
#include <memory>
#include <stdexcept>
#include <vector>

#include "kernels.cubinet.h"

namespace {

constexpr unsigned rows = 100;
constexpr int columns = 1300;  // no multiple of the kernel's step, so that its mask matters

using Numbers = std::vector<float>;
using DeviceNumbers = std::unique_ptr<void, decltype(&cudaFree)>;

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

DeviceNumbers to_device(const Numbers& numbers) {
  const size_t size = numbers.size() * sizeof(float);
  void* address = nullptr;
  check(cudaMalloc(&address, size));
  DeviceNumbers copy(address, cudaFree);
  check(cudaMemcpy(address, numbers.data(), size, cudaMemcpyHostToDevice));
  return copy;
}

Numbers sum_on_gpu(const cubinet::Kernel& sum_rows, const Numbers& matrix) {
  Numbers sums(rows);
  const DeviceNumbers device_matrix = to_device(matrix);
  const DeviceNumbers device_sums = to_device(sums);
  void* const no_scratch = nullptr;
  // The block and the shared memory follow from the variant that this GPU gets.
  sum_rows.launch(cubinet::Launch().grid({rows}), device_matrix.get(), device_sums.get(), columns,
                  no_scratch, no_scratch);
  check(cudaMemcpy(sums.data(), device_sums.get(), rows * sizeof(float), cudaMemcpyDeviceToHost));
  return sums;
}

void show(const cubinet_gpu& gpu, const cubinet_choice& choice, const char* remark = "") {
  std::printf("  %-14s sm_%-3d gets %s of %s%s\n", gpu.name, gpu.sm, choice.target, choice.source,
              remark);
}

bool run(const cubinet::Bundle& bundle, const cubinet::Kernel& sum_rows) {
  // Small whole numbers, so that a sum is exact in any order.
  Numbers matrix(size_t{rows} * columns);
  Numbers expected(rows);
  for (size_t i = 0; i < matrix.size(); ++i)
    expected[i / columns] += matrix[i] = static_cast<float>(i * 7 % 23);

  bool all_are_right = true;
  for (const cubinet_ranked_gpu* local : bundle.ranked_gpus()) {
    check(cudaSetDevice(local->device));
    const bool is_right = sum_on_gpu(sum_rows, matrix) == expected;
    show(*local->gpu, sum_rows.load(),
         is_right ? ", and its sums equal the CPU's" : ", and its sums DIFFER from the CPU's");
    all_are_right = all_are_right && is_right;
  }
  return all_are_right;
}

bool means_no_gpu(cubinet_status status) {
  return status == CUBINET_ERROR_NO_DRIVER || status == CUBINET_ERROR_STUB_DRIVER ||
         status == CUBINET_ERROR_NO_DEVICE;
}

}  // namespace

int main() {
  try {
    const cubinet::Bundle bundle(kernels_cubinet);
    const cubinet::Kernel sum_rows = bundle.kernel("sum_rows");
    std::printf("The fleet:\n");
    for (const cubinet_gpu* pool : bundle.pools()) {
      const cubinet::Prediction prediction = sum_rows.predict(*pool);
      if (!prediction.choice) throw std::runtime_error(prediction.why);
      show(*pool, *prediction.choice);
    }
    std::printf("\nThis machine:\n");
    return run(bundle, sum_rows) ? 0 : 1;
  } catch (const cubinet::Error& error) {
    std::printf("%s\n\nNothing ran on a GPU.\n", error.what());
    return means_no_gpu(error.status()) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sum_rows: %s\n", error.what());
    return 1;
  }
}
