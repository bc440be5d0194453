// Every variant of the reference kernels, with a GPU and a problem that lead the loader to it.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "checks/array.h"
#include "checks/cases.h"
#include "emulated_gpu.h"

namespace cubinet::test {

using emulator::Order;
using reference::Type;

struct Path {
  const char* source;
  int sm;
  Type type;
  int head_size = 0;             // zero for GEMM
  bool misaligned = false;       // which is all that leads some GPUs and types to a portable kernel
  const char* bundle = nullptr;  // one of the kit's, in place of the built-in one
};

inline constexpr const char* without_tma = "reference-without-tma";

inline constexpr Path paths[] = {
    {"gemm/portable.cu", 120, Type::f32},
    {"gemm/portable.cu", 75, Type::bf16},
    {"gemm/sm75.cu", 75, Type::f16},
    {"gemm/sm80.cu", 80, Type::f16},
    {"gemm/sm80.cu", 86, Type::bf16},
    {"gemm/sm80.cu", 100, Type::tf32},
    {"gemm/sm80.cu", 89, Type::e4m3},
    {"gemm/sm80.cu", 90, Type::e4m3, 0, false, without_tma},
    {"gemm/tma.cu", 90, Type::f16},
    {"gemm/tma.cu", 90, Type::bf16},
    {"gemm/tma.cu", 90, Type::e4m3},
    {"attention/portable.cu", 75, Type::bf16, 64},
    {"attention/portable.cu", 80, Type::f16, 128, true},
    {"attention/tensor.cu", 75, Type::f16, 64},
    {"attention/tensor.cu", 75, Type::f16, 128},
    {"attention/tensor.cu", 80, Type::f16, 64},
    {"attention/tensor.cu", 100, Type::f16, 128},
    {"attention/tensor.cu", 86, Type::f16, 128},
    {"attention/tensor.cu", 89, Type::bf16, 64},
    {"attention/tensor.cu", 100, Type::bf16, 128},
    {"attention/tensor.cu", 120, Type::bf16, 128},
    {"attention/sm90a.cu", 90, Type::f16, 64, false, without_tma},
    {"attention/sm90a.cu", 90, Type::bf16, 128, false, without_tma},
    {"attention/tma.cu", 90, Type::f16, 64},
    {"attention/tma.cu", 90, Type::bf16, 64},
    {"attention/tma.cu", 90, Type::f16, 128},
    {"attention/tma.cu", 90, Type::bf16, 128},
};

inline void PrintTo(const Path& path, std::ostream* stream) {
  *stream << (path.head_size == 0 ? "gemm" : "attention" + std::to_string(path.head_size)) << '_'
          << checks::name_of(path.type) << "_on_sm" << path.sm
          << (path.bundle ? "_without_tma" : "");
}

// An application on one emulated GPU.
class Application {
 public:
  explicit Application(const Path& path) : gpu(path.sm), kernels(open(path.bundle)), path_(path) {}

  template <typename Visit>
  void for_each_case(Visit visit) const {
    const auto visit_all = [&](auto cases) {
      for (auto& each : cases) {
        each.misaligned |= path_.misaligned;
        if (!visit(each)) return;
      }
    };
    if (path_.head_size == 0)
      visit_all(checks::gemm_cases(path_.type));
    else
      visit_all(checks::attention_cases(path_.type, path_.head_size));
  }

  // What was wrong; empty if nothing was.
  template <typename Case>
  std::string check(const Case& given) {
    const std::string difference = checks::check(kernels, given);
    return gpu.report.fault.empty() ? difference : gpu.report.fault;
  }

  std::string check_one_block(Order order) {
    gpu.schedule.order = order;
    std::string failure;
    for_each_case([&](const auto& first) {
      failure = check(first);
      return false;
    });
    return failure;
  }

  EmulatedGpu gpu;
  reference::Kernels kernels;

 private:
  static reference::Kernels open(const char* bundle) {
    if (!bundle) return {};
    return reference::Kernels(Bundle::from_file(std::string(PEELED "/") + bundle + ".cubinet"));
  }

  Path path_;
};

}  // namespace cubinet::test
