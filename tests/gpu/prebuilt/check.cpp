// Runs every form of prebuilt image on every GPU, and compares its sums with the CPU's.
//
// cubinet writes the fatbin around a cubin or PTX itself, and only a real driver can say that it
// takes those. Exit status: 0 if all passed, 1 if something failed, 2 if nothing ran.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cubinet/cubinet.hpp>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "prebuilt_forms.cubinet.h"

namespace {

constexpr unsigned rows = 100;
constexpr int columns = 1300;

using Numbers = std::vector<float>;

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

std::shared_ptr<void> to_device(const Numbers& numbers) {
  const size_t size = numbers.size() * sizeof(float);
  void* address = nullptr;
  check(cudaMalloc(&address, size));
  std::shared_ptr<void> copy(address, cudaFree);
  check(cudaMemcpy(address, numbers.data(), size, cudaMemcpyHostToDevice));
  return copy;
}

// Returns which image ran, and throws if it is at fault.
std::string compare_sums(const cubinet::Kernel& kernel) {
  Numbers matrix(size_t{rows} * columns);
  Numbers expected(rows);
  for (size_t i = 0; i < matrix.size(); ++i)
    expected[i / columns] += matrix[i] = static_cast<float>(i * 7 % 23);

  Numbers sums(rows);
  const auto device_matrix = to_device(matrix);
  const auto device_sums = to_device(sums);
  void* const no_scratch = nullptr;
  kernel.launch(cubinet::Launch().grid({rows}), device_matrix.get(), device_sums.get(), columns,
                no_scratch, no_scratch);
  check(cudaMemcpy(sums.data(), device_sums.get(), rows * sizeof(float), cudaMemcpyDeviceToHost));

  const cubinet_choice& choice = kernel.load();
  std::string image = std::string(choice.target) + " of " + choice.source;
  if (sums != expected) throw std::runtime_error("the sums of " + image + " differ");
  return image;
}

bool passes(const cubinet::Kernel& kernel, const cubinet_ranked_gpu& local) {
  const char* form = kernel.module_name();
  try {
    const cubinet::Prediction prediction = kernel.predict(*local.gpu);
    if (prediction.status == CUBINET_ERROR_DECLARED_GAP) {
      std::printf("  skip  %s: there is none for this GPU\n", form);
      return true;
    }
    check(cudaSetDevice(local.device));
    const std::string image = compare_sums(kernel);
    // The loader would hide a refused cubin behind the fatbin's PTX.
    if (prediction.choice != nullptr && !image.starts_with(prediction.choice->target))
      throw std::runtime_error(std::string("the driver refused ") + prediction.choice->target);
    std::printf("  pass  %s: %s\n", form, image.c_str());
    return true;
  } catch (const std::exception& error) {
    std::printf("  FAIL  %s: %s\n", form, error.what());
    return false;
  }
}

}  // namespace

int main() {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    const cubinet::Bundle bundle(prebuilt_forms_cubinet);
    int failures = 0;
    for (const cubinet_ranked_gpu* local : bundle.ranked_gpus()) {
      std::printf("%s (sm_%d)\n", local->gpu->name, local->gpu->sm);
      for (const cubinet::Kernel& kernel : bundle.kernels())
        if (!passes(kernel, *local)) ++failures;
    }
    return failures == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::printf("%s\nNothing ran on a GPU.\n", error.what());
    return 2;
  }
}
