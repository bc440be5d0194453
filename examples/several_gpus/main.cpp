// Splits a batch of matrix products across this machine's GPUs, which need not be alike, gathers
// the results, and checks them against the CPU.
#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cubinet/reference.hpp>
#include <memory>
#include <random>
#include <stdexcept>
#include <vector>

namespace {

namespace ref = cubinet::reference;

// No multiple of any tile. Rows are whole 16-byte chunks, as the tensor-core variants need.
constexpr int m = 130;
constexpr int n = 56;
constexpr int k = 72;
constexpr size_t a_size = size_t{m} * k;
constexpr size_t b_size = size_t{k} * n;
constexpr size_t d_size = size_t{m} * n;

// Matrices, one after another. Small whole numbers make a product exact on every GPU.
using Inputs = std::vector<int>;
using Products = std::vector<float>;

using DeviceMemory = std::unique_ptr<void, decltype(&cudaFree)>;
using Stream = std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>;

// The part of the batch that one GPU computes.
struct Share {
  int device = 0;
  int first = 0;
  int count = 0;
  Stream stream{nullptr, cudaStreamDestroy};
  std::vector<DeviceMemory> memory;
  ref::Gemm gemm;
};

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

Inputs random_inputs(size_t size) {
  static std::minstd_rand random(std::random_device{}());
  Inputs inputs(size);
  for (int& value : inputs) value = static_cast<int>(random() % 5) - 2;
  return inputs;
}

std::uint16_t to_f16(int value) {
  constexpr std::uint16_t from_minus_two[] = {0xc000, 0xbc00, 0, 0x3c00, 0x4000};
  return from_minus_two[value + 2];
}

ref::Gemm problem() {
  ref::Gemm gemm;
  gemm.m = m;
  gemm.n = n;
  gemm.k = k;
  gemm.input = ref::Type::f16;
  gemm.output = ref::Type::f32;
  return gemm;
}

void introduce(const cubinet_ranked_gpu& ranked) {
  std::printf("GPU %d (%s, sm_%d) ", ranked.device, ranked.gpu->name, ranked.gpu->sm);
}

// Asking makes no context, so a GPU that is left out gives up no memory.
std::vector<const cubinet_ranked_gpu*> served_gpus(const ref::Kernels& kernels) {
  std::vector<const cubinet_ranked_gpu*> served;
  for (const cubinet_ranked_gpu* ranked : kernels.bundle().ranked_gpus()) {
    const cubinet::Prediction prediction = kernels.predict(problem(), *ranked->gpu);
    if (prediction.choice) {
      served.push_back(ranked);
    } else {
      introduce(*ranked);
      std::printf("is left out: %s\n", prediction.why.c_str());
    }
  }
  if (served.empty()) throw std::runtime_error("no GPU here can run the kernel, so nothing ran");
  return served;
}

void* allocate(Share& share, size_t bytes) {
  void* address = nullptr;
  check(cudaMalloc(&address, bytes));
  return share.memory.emplace_back(address, cudaFree).get();
}

// The share's own matrices, each of `size` elements.
const void* upload(Share& share, const Inputs& inputs, size_t size) {
  std::vector<std::uint16_t> halves(share.count * size);
  for (size_t i = 0; i < halves.size(); ++i) halves[i] = to_f16(inputs[share.first * size + i]);
  const size_t bytes = halves.size() * sizeof halves[0];
  void* address = allocate(share, bytes);
  check(cudaMemcpyAsync(address, halves.data(), bytes, cudaMemcpyHostToDevice, share.stream.get()));
  check(cudaStreamSynchronize(share.stream.get()));
  return address;
}

// Memory and streams belong to the GPU that is current when they are made.
Share scatter(int device, int first, int count, const Inputs& a, const Inputs& b) {
  Share share{device, first, count};
  cudaStream_t stream = nullptr;
  check(cudaSetDevice(device));
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  share.stream.reset(stream);
  share.gemm = problem();
  share.gemm.batch = count;
  share.gemm.a = {upload(share, a, a_size), k, a_size};
  share.gemm.b = {upload(share, b, b_size), n, b_size};
  share.gemm.d = {allocate(share, count * d_size * sizeof(float)), n, d_size};
  return share;
}

void gather(const Share& share, Products& d) {
  check(cudaSetDevice(share.device));
  check(cudaMemcpyAsync(&d[share.first * d_size], share.gemm.d.data,
                        share.count * d_size * sizeof(float), cudaMemcpyDeviceToHost,
                        share.stream.get()));
  check(cudaStreamSynchronize(share.stream.get()));
}

Products multiply_on_gpus(const Inputs& a, const Inputs& b, int batch) {
  const ref::Kernels kernels;  // one serves every GPU
  const std::vector<const cubinet_ranked_gpu*> gpus = served_gpus(kernels);
  if (gpus.size() == 1) std::puts("Only one GPU can take part, so the batch is not split.");

  std::vector<Share> shares;
  int first = 0;
  int gpus_left = static_cast<int>(gpus.size());
  for (const cubinet_ranked_gpu* ranked : gpus) {
    // Rounding up gives the odd ones to the GPUs that suit the bundle best.
    const int count = (batch - first + gpus_left - 1) / gpus_left;
    --gpus_left;
    introduce(*ranked);
    if (count == 0) {
      std::puts("is not needed");
      continue;
    }
    const Share& share = shares.emplace_back(scatter(ranked->device, first, count, a, b));
    const cubinet_choice& choice = kernels.load(share.gemm, share.stream.get());
    std::printf("takes %d of %d with %s of %s\n", count, batch, choice.target, choice.source);
    first += count;
  }

  // The stream decides the GPU and its variant, whichever GPU is current. All the work is queued
  // before any is waited for, so the GPUs compute at the same time.
  for (const Share& share : shares) kernels.launch(share.gemm, share.stream.get());
  Products d(batch * d_size);
  for (const Share& share : shares) gather(share, d);
  return d;
}

Products multiply_on_cpu(const Inputs& a, const Inputs& b, int batch) {
  Products d(batch * d_size);
  for (size_t row = 0; row < size_t{m} * batch; ++row) {
    const int* matrix = &b[row / m * b_size];
    for (size_t i = 0; i < k; ++i)
      for (size_t column = 0; column < n; ++column)
        d[row * n + column] += static_cast<float>(a[row * k + i] * matrix[i * n + column]);
  }
  return d;
}

bool run(int batch) {
  const Inputs a = random_inputs(batch * a_size);
  const Inputs b = random_inputs(batch * b_size);
  const bool is_right = multiply_on_gpus(a, b, batch) == multiply_on_cpu(a, b, batch);
  std::printf("The gathered products %s the CPU's.\n", is_right ? "equal" : "DIFFER from");
  return is_right;
}

int batch_from(int argc, char** argv) {
  if (argc == 1) return 8;
  char* end = nullptr;
  const long batch = std::strtol(argv[1], &end, 10);
  if (argc > 2 || *end != '\0' || batch < 1 || batch > 10000)
    throw std::invalid_argument("give the number of products, from 1 to 10000");
  return static_cast<int>(batch);
}

bool means_no_gpu(cubinet_status status) {
  return status == CUBINET_ERROR_NO_DRIVER || status == CUBINET_ERROR_STUB_DRIVER ||
         status == CUBINET_ERROR_NO_DEVICE;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(batch_from(argc, argv)) ? 0 : 1;
  } catch (const cubinet::Error& error) {
    std::printf("%s\n", error.what());
    if (!means_no_gpu(error.status())) return 1;
    std::puts("\nNothing ran on a GPU.");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "several_gpus: %s\n", error.what());
    return 1;
  }
}
