#include "kit/yardsticks.h"

#include <chrono>

#include "baselines.cubinet.h"
#include "checks/array.h"
#include "kit/baselines.h"
#include "kit/rates.h"
#include "kit/stopwatch.h"

namespace cubinet::checks {
namespace {

using reference::Baseline;

Work baseline(const char* name, int64_t threads, Baseline job) {
  const auto bundle = std::make_shared<Bundle>(baselines_cubinet);
  return [bundle, threads, job, kernel = bundle->kernel(name)] {
    kernel.launch(Launch().work(threads), job);
  };
}

std::string copying(const Card& card, int size) {
  const int64_t bytes = int64_t{32} * size * size;
  const DeviceMemory from = allocate(bytes);
  const DeviceMemory to = allocate(bytes);
  const double time =
      seconds_for(baseline("copy_chunks", bytes / 16, {from.get(), to.get(), bytes / 16}), size);
  const double rate = 2e-9 * static_cast<double>(bytes) / time;
  report_timing(card, "ceiling-copy", {{"size", size}, {"ms", 1e3 * time}, {"gb_per_s", rate}});
  return decimal(rate, 0) + " GB/s, read and written";
}

Rate multiplying(const char* kernel, double flops_of_round, int size) {
  const int64_t threads = int64_t{size} * size / 16;
  const int rounds = size / 4;
  const DeviceMemory sink = allocate(512 * threads);
  return {size, static_cast<double>(threads * rounds) * flops_of_round,
          seconds_for(baseline(kernel, threads, {nullptr, sink.get(), rounds, 0.5F}), size)};
}

Rate cpu_loop(int n) {
  const std::vector<float> a(n * n, 0.5F);
  const std::vector<float> b(n * n, 0.25F);
  std::vector<float> d(n * n);
  std::vector<double> times(5);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < n; ++i)
      for (int k = 0; k < n; ++k)
        for (int j = 0; j < n; ++j) d[i * n + j] += a[i * n + k] * b[k * n + j];
    asm volatile("" : : "r"(d.data()) : "memory");
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  return {n, 2.0 * n * n * n, median(times)};
}

}  // namespace

void time_yardsticks(Card& card, int size) {
  const auto step = [&](const char* name, const char* label, const std::function<Rate()>& measure) {
    card.step(name, label, [&] {
      const Rate rate = measure();
      report_timing(card, name, rate.findings());
      return rate.text();
    });
  };
  card.step("ceiling-copy", "ceiling, copy", [&] { return copying(card, size); });
  step("ceiling-f32", "ceiling, FP32",
       [&] { return multiplying("multiply_floats", reference::flops_of_floats, size); });
  step("ceiling-f16", "ceiling, FP16 tensor cores",
       [&] { return multiplying("multiply_halves", reference::flops_of_halves / 32, size); });
  step("cpu-loop", "CPU loop, f32, one thread", [&] { return cpu_loop(std::min(size, 512)); });
}

Work unfused(const reference::Kernels& kernels, const reference::Attention& attention) {
  const auto& [q, k, v, o] = std::tie(attention.q, attention.k, attention.v, attention.o);
  const int size = attention.keys;
  const int64_t area = int64_t{size} * size;
  const std::shared_ptr<void> scores = allocate(2 * area * attention.heads);
  const reference::Gemm first{.m = size,
                              .n = size,
                              .k = attention.head_size,
                              .batch = attention.heads,
                              .input = attention.type,
                              .output = attention.type,
                              .transpose_b = true,
                              .a = {q.data, q.row_stride, q.head_stride},
                              .b = {k.data, k.row_stride, k.head_stride},
                              .d = {scores.get(), size, area}};
  const reference::Gemm second{.m = size,
                               .n = attention.head_size,
                               .k = size,
                               .batch = attention.heads,
                               .input = attention.type,
                               .output = attention.type,
                               .a = {scores.get(), size, area},
                               .b = {v.data, v.row_stride, v.head_stride},
                               .d = {o.data, o.row_stride, o.head_stride}};
  const Work softmax = baseline("softmax_rows", int64_t{32} * size * attention.heads,
                                {nullptr, scores.get(), size, attention.scale});
  return [kernels, scores, first, softmax, second] {
    kernels.launch(first);
    softmax();
    kernels.launch(second);
  };
}

}  // namespace cubinet::checks
