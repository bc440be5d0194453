#include "kit/timings.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "baselines.cubinet.h"
#include "checks/array.h"
#include "kit/baselines.h"
#include "kit/rivals.h"

namespace cubinet::checks {
namespace {

using reference::Baseline;

constexpr double goal = 0.8;
constexpr int full_size = 4096;
constexpr int runs = 21;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Array random_array(Type type, int64_t count) {
  Array array(type, count);
  array.randomize(0, count);
  return array;
}

// Two correct results differ by a few roundings, and a wrong one by about its own size.
bool agree(Array& ours, Array& theirs, int64_t count) {
  ours.download();
  theirs.download();
  double difference = 0;
  double size = 0;
  for (int64_t i = 0; i < count; ++i) {
    difference += std::abs(ours[i] - theirs[i]);
    size += std::abs(theirs[i]);
  }
  return difference <= 0.02 * size;
}

class Timings {
 public:
  Timings(const reference::Kernels& kernels, int size) : kernels_(kernels), size_(size) {
    for (cudaEvent_t& event : events_) cuda(cudaEventCreate(&event));
  }
  ~Timings() {
    for (cudaEvent_t event : events_) cudaEventDestroy(event);
  }
  Timings(const Timings&) = delete;
  Timings& operator=(const Timings&) = delete;

  void ceilings() {
    const int64_t bytes = 32 * area();
    const DeviceMemory from = allocate(bytes);
    const DeviceMemory to = allocate(bytes);
    const double copying =
        seconds(baseline("copy_chunks", bytes / 16, {from.get(), to.get(), bytes / 16}));
    std::printf("  ceiling, copy: %.0f GB/s, read and written\n",
                2e-9 * static_cast<double>(bytes) / copying);

    const int64_t threads = area() / 16;
    const int rounds = size_ / 4;
    const Baseline job{nullptr, to.get(), rounds, 0.5F};
    const auto all_rounds = static_cast<double>(threads * rounds);
    print_rate("ceiling, FP32", all_rounds * reference::flops_of_floats,
               seconds(baseline("multiply_floats", threads, job)));
    print_rate("ceiling, FP16 tensor cores", all_rounds / 32 * reference::flops_of_halves,
               seconds(baseline("multiply_halves", threads, job)));
  }

  void cpu_loop() const {
    const int n = std::min(size_, 512);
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
    print_rate("CPU loop, f32, one thread, size " + std::to_string(n), 2.0 * n * n * n,
               median(times));
  }

  void gemm(Type input, bool transpose_b) {
    Type output = input;
    if (input == Type::tf32) output = Type::f32;
    if (input == Type::e4m3) output = Type::bf16;
    Array a = random_array(input, area());
    Array b = random_array(input, area());
    Array ours(output, area());
    Array theirs(output, area());
    reference::Gemm gemm{.m = size_,
                         .n = size_,
                         .k = size_,
                         .input = input,
                         .output = output,
                         .transpose_b = transpose_b,
                         .a = {a.upload(), size_},
                         .b = {b.upload(), size_},
                         .d = {ours.upload(), size_}};
    const double flops = 2.0 * size_ * size_ * size_;
    const double time = seconds([&] { kernels_.launch(gemm); });
    print_rate(std::string("GEMM ") + name_of(input) + (transpose_b ? " NT, " : " NN, ") +
                   kernels_.load(gemm).source,
               flops, time);
    gemm.d.data = theirs.upload();
    compare(
        "cuBLAS", true, flops, time, [&] { return with_cublas(gemm); },
        [&] { return agree(ours, theirs, area()); });
  }

  void attention(int head_size) {
    const int heads = std::max(1, size_ / 128);
    const int64_t per_head = int64_t{size_} * head_size;
    const int64_t count = heads * per_head;
    Array q = random_array(Type::f16, count);
    Array k = random_array(Type::f16, count);
    Array v = random_array(Type::f16, count);
    Array ours(Type::f16, count);
    Array theirs(Type::f16, count);
    reference::Attention problem{.heads = heads,
                                 .head_size = head_size,
                                 .queries = size_,
                                 .keys = size_,
                                 .scale = 1 / std::sqrt(static_cast<float>(head_size)),
                                 .q = {q.upload(), count, head_size, per_head},
                                 .k = {k.upload(), count, head_size, per_head},
                                 .v = {v.upload(), count, head_size, per_head},
                                 .o = {ours.upload(), count, head_size, per_head}};
    const double flops = 4.0 * static_cast<double>(count) * size_;
    const double time = seconds([&] { kernels_.launch(problem); });
    print_rate("attention f16, " + std::to_string(heads) + " heads of " + std::to_string(head_size),
               flops, time);

    const auto same = [&] { return agree(ours, theirs, count); };
    problem.o.data = theirs.upload();
    compare("cuDNN", true, flops, time, [&] { return with_cudnn(problem); }, same);
    problem.o.data = theirs.upload();
    compare("unfused", false, flops, time, [&] { return unfused(problem); }, same);
  }

  bool all_agreed() const { return all_agreed_; }

 private:
  int64_t area() const { return int64_t{size_} * size_; }

  static void print_rate(const std::string& what, double flops, double time) {
    std::printf("  %s: %.3f ms, %.3f TFLOP/s\n", what.c_str(), 1e3 * time, 1e-12 * flops / time);
  }

  // The median, after a warm-up. Runs are queued back to back, so that the time that a library
  // takes on the host is not counted. A small size is for trying the kit out, and gets few runs.
  double seconds(const Work& work) {
    const bool is_trial = size_ < 512;
    for (int i = 0; i < (is_trial ? 1 : 10); ++i) work();
    std::vector<double> times(is_trial ? 1 : runs);
    cuda(cudaEventRecord(events_[0]));
    for (size_t i = 0; i < times.size(); ++i) {
      work();
      cuda(cudaEventRecord(events_[i + 1]));
    }
    cuda(cudaEventSynchronize(events_[times.size()]));
    for (size_t i = 0; i < times.size(); ++i) {
      float milliseconds = 0;
      cuda(cudaEventElapsedTime(&milliseconds, events_[i], events_[i + 1]));
      times[i] = 1e-3 * milliseconds;
    }
    return median(times);
  }

  Work baseline(const char* name, int64_t threads, Baseline job) const {
    return [=, kernel = baselines_.kernel(name)] { kernel.launch(Launch().work(threads), job); };
  }

  // Two GEMMs and a softmax, with all of the scores in memory between them.
  Work unfused(const reference::Attention& a) const {
    const std::shared_ptr<void> scores = allocate(2 * area() * a.heads);
    const reference::Gemm first{.m = size_,
                                .n = size_,
                                .k = a.head_size,
                                .batch = a.heads,
                                .input = a.type,
                                .output = a.type,
                                .transpose_b = true,
                                .a = {a.q.data, a.q.row_stride, a.q.head_stride},
                                .b = {a.k.data, a.k.row_stride, a.k.head_stride},
                                .d = {scores.get(), size_, area()}};
    const reference::Gemm second{.m = size_,
                                 .n = a.head_size,
                                 .k = size_,
                                 .batch = a.heads,
                                 .input = a.type,
                                 .output = a.type,
                                 .a = {scores.get(), size_, area()},
                                 .b = {a.v.data, a.v.row_stride, a.v.head_stride},
                                 .d = {a.o.data, a.o.row_stride, a.o.head_stride}};
    const Work softmax = baseline("softmax_rows", int64_t{32} * size_ * a.heads,
                                  {nullptr, scores.get(), size_, a.scale});
    return [this, scores, first, softmax, second] {
      kernels_.launch(first);
      softmax();
      kernels_.launch(second);
    };
  }

  void compare(const char* rival, bool has_goal, double flops, double our_time,
               const std::function<Work()>& prepare, const std::function<bool()>& agrees) {
    double time = 0;
    try {
      time = seconds(prepare());
    } catch (const std::runtime_error& error) {
      // Only a vendor's library may be absent, and a fault on the GPU is never an absence.
      if (!has_goal) throw;
      cuda(cudaDeviceSynchronize());
      std::printf("    %s: not timed: %s\n", rival, error.what());
      return;
    }
    const bool is_same = agrees();
    all_agreed_ &= is_same;
    std::printf("    %s: %.3f TFLOP/s, %s; ours runs at %.0f%% of its speed", rival,
                1e-12 * flops / time, is_same ? "same results" : "FAIL: other results",
                100 * time / our_time);
    if (has_goal && size_ == full_size)
      std::printf(", which %s the goal of %.0f%%", time >= goal * our_time ? "meets" : "MISSES",
                  100 * goal);
    std::printf("\n");
  }

  const reference::Kernels& kernels_;
  int size_;
  Bundle baselines_{baselines_cubinet};
  cudaEvent_t events_[runs + 1] = {};
  bool all_agreed_ = true;
};

}  // namespace

bool print_timings(const reference::Kernels& kernels, const cubinet_gpu& gpu, int size) {
  Timings timings(kernels, size);
  timings.ceilings();
  timings.cpu_loop();
  for (const Type type : {Type::f32, Type::tf32, Type::f16, Type::bf16})
    for (const bool transpose_b : {false, true}) timings.gemm(type, transpose_b);
  if (kernels.predict(reference::Gemm{.input = Type::e4m3}, gpu).choice != nullptr)
    timings.gemm(Type::e4m3, true);
  for (const int head_size : {64, 128}) timings.attention(head_size);
  return timings.all_agreed();
}

}  // namespace cubinet::checks
