#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>
#include <utility>

#include "checks/array.h"
#include "checks/cases.h"

namespace cubinet::checks {
namespace {

using reference::Activation;
using reference::Gemm;

struct Matrices {
  Matrices(Type type, int batch_count, int row_count, int column_count, bool misaligned)
      : batches(batch_count),
        rows(row_count),
        columns(column_count),
        row_stride(columns / 16 * 16 + (misaligned ? 17 : 16)),
        batch_stride(batches > 1 ? (rows + 1) * row_stride : 0),
        values(type, rows > 0 ? index(batches - 1, rows - 1, columns) : 0, misaligned ? 1 : 0) {}

  int64_t index(int batch, int row, int column) const {
    return batch * batch_stride + row * row_stride + column;
  }

  void fill(double value) {
    for (int batch = 0; batch < batches; ++batch)
      for (int i = 0; i < rows * columns; ++i)
        values.set(index(batch, i / columns, i % columns), value);
  }

  void randomize() {
    for (int batch = 0; batch < batches; ++batch)
      for (int row = 0; row < rows; ++row) values.randomize(index(batch, row, 0), columns);
  }

  // One batch, without padding.
  std::vector<double> dense(int batch, bool transposed) const {
    std::vector<double> all(static_cast<size_t>(rows) * columns);
    for (int row = 0; row < rows; ++row)
      for (int column = 0; column < columns; ++column)
        all[transposed ? column * rows + row : row * columns + column] =
            values[index(batch, row, column)];
    return all;
  }

  template <typename Void>
  void upload(reference::Matrix<Void>& matrix) {
    matrix = {values.upload(), row_stride, batch_stride};
  }

  int batches;
  int rows;
  int columns;
  int64_t row_stride;
  int64_t batch_stride;
  Array values;
};

Matrices operand(const GemmCase& given, int batches, int outer, bool k_major) {
  const Gemm& gemm = given.problem;
  Matrices matrices(gemm.input, batches, k_major ? outer : gemm.k, k_major ? gemm.k : outer,
                    given.misaligned);
  if (given.constant != 0)
    matrices.fill(given.constant);
  else
    matrices.randomize();
  return matrices;
}

int multiprocessors(const Bundle& bundle) {
  const std::vector<const cubinet_ranked_gpu*> gpus = bundle.ranked_gpus();
  return (*std::ranges::find(gpus, bundle.device_of(nullptr), &cubinet_ranked_gpu::device))
      ->gpu->multiprocessors;
}

double activate(Activation activation, double x) {
  if (activation == Activation::gelu) return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
  return activation == Activation::relu ? std::max(x, 0.0) : x;
}

// Where a variant is less exact than FP32.
struct Arithmetic {
  bool rounds_to_tf32 = false;
  int fp8_run = 0;  // the values of K that it adds up in an FP8 tensor core's 13 bits
};

Arithmetic arithmetic_of(const Gemm& gemm, const cubinet_choice& choice) {
  if (std::string_view(choice.source).ends_with("/portable.cu")) return {};
  if (gemm.input != Type::e4m3) return {.rounds_to_tf32 = gemm.input == Type::tf32};
  const std::string_view target = choice.target;
  if (target == "sm_90a") return {.fp8_run = 128};
  // These widen to FP16. 12.x is said to keep 25 bits, but no published results show it, so it is
  // allowed as much as 8.9.
  const bool is_widened = target == "sm_90" || target.ends_with("_100");
  return {.fp8_run = is_widened ? 0 : gemm.k};
}

// A sum in the order of K, and how far from it a GPU may be.
//
// An adder loses bits in proportion to what it holds (see emulator/tensor_core.cpp), so errors are
// measured against the peak: the greatest magnitude of any term or partial sum. With u = 2^-24:
//
// FP32  An FMA loses at most u * peak. A tensor core that adds n products loses at most u * peak of
//       each product and of the sum, and twice that of the total. n is at least 4, which makes
//       1.75 u * peak for each product. We allow 2, and eight more terms for alpha and GELU.
// TF32  Rounding both factors changes a term by at most 2^-10 of itself. These errors are
//       independent, with a standard deviation under 0.41 of that, so three times the terms'
//       Euclidean norm covers seven standard deviations.
// FP8   A product loses up to 2^-13 * peak. The terms' signs are random, so most of that cancels:
//       in nine million sums on the model, with K from 1 to 16384, the greatest error was
//       0.67 * sqrt(K) of those units. We allow 1.5. Terms of one sign would lose far more.
class Sum {
 public:
  explicit Sum(Arithmetic arithmetic) : arithmetic_(arithmetic) {}

  void add_product(double term) {
    add(term);
    magnitudes_ += std::abs(term);
    squares_ += term * term;
    if (arithmetic_.fp8_run == 0) return;
    run_.add(term);
    if (run_.terms == arithmetic_.fp8_run) ended_runs_ += std::exchange(run_, {}).spread();
  }

  void add(double term) { whole_.add(term); }
  double value() const { return whole_.sum; }

  double error() const {
    const double of_fp32 = 2 * roundoff(Type::f32) * (whole_.terms + 8) * whole_.peak;
    const double of_tf32 =
        2 * roundoff(Type::tf32) * std::min(magnitudes_, 3 * std::sqrt(squares_));
    const double of_fp8 = 1.5 * 0x1p-13 * std::sqrt(ended_runs_ + run_.spread());
    return of_fp32 + (arithmetic_.rounds_to_tf32 ? of_tf32 : 0) + of_fp8;
  }

 private:
  struct Run {
    void add(double term) {
      sum += term;
      peak = std::max({peak, std::abs(sum), std::abs(term)});
      ++terms;
    }

    // The runs' errors are independent, so it is their squares that add.
    double spread() const { return terms * peak * peak; }

    double sum = 0;
    double peak = 0;
    int terms = 0;
  };

  Arithmetic arithmetic_;
  Run whole_;
  Run run_;
  double ended_runs_ = 0;
  double magnitudes_ = 0;
  double squares_ = 0;
};

}  // namespace

std::string check(const reference::Kernels& kernels, const GemmCase& given) {
  Gemm gemm = given.problem;
  if (given.fills_gpu) gemm.batch = 2 * multiprocessors(kernels.bundle()) + 1;
  Matrices a = operand(given, gemm.batch, gemm.m, !gemm.transpose_a);
  Matrices b = operand(given, given.shares_b ? 1 : gemm.batch, gemm.n, gemm.transpose_b);
  Matrices c(gemm.output, gemm.batch, gemm.m, gemm.n, given.misaligned_output);
  Matrices d(gemm.output, gemm.batch, gemm.m, gemm.n, given.misaligned_output);
  Array bias(gemm.output, gemm.n, given.misaligned_output ? 1 : 0);
  Array scales(Type::f32, 2);
  if (gemm.beta != 0) c.randomize();  // otherwise it must not be read
  bias.randomize(0, gemm.n);
  scales.set(0, 0.5);
  scales.set(1, 3);

  a.upload(gemm.a);
  b.upload(gemm.b);
  c.upload(gemm.c);
  Matrices& result = given.in_place ? c : d;
  result.upload(gemm.d);
  if (given.in_place) gemm.c.data = gemm.d.data;
  if (given.has_bias) gemm.bias = bias.upload();
  if (given.has_scales) {
    gemm.a_scale = static_cast<const float*>(scales.upload());
    gemm.b_scale = gemm.a_scale + 1;
  }
  std::vector<std::vector<double>> old_c(gemm.batch);
  for (int batch = 0; batch < gemm.batch; ++batch) old_c[batch] = c.dense(batch, false);

  kernels.launch(gemm);
  result.values.download();

  const Arithmetic arithmetic = arithmetic_of(gemm, kernels.load(gemm));
  const double alpha = gemm.alpha * (given.has_scales ? scales[0] * scales[1] : 1);
  for (int batch = 0; batch < gemm.batch; ++batch) {
    const std::vector<double> rows = a.dense(batch, gemm.transpose_a);
    const std::vector<double> columns = b.dense(batch, !gemm.transpose_b);
    for (int i = 0; i < gemm.m * gemm.n; ++i) {
      const int row = i / gemm.n;
      const int column = i % gemm.n;
      Sum sum(arithmetic);
      for (int k = 0; k < gemm.k; ++k)
        sum.add_product(alpha * rows[row * gemm.k + k] * columns[column * gemm.k + k]);
      if (gemm.beta != 0) sum.add(gemm.beta * old_c[batch][i]);
      if (given.has_bias) sum.add(bias[column]);
      const double expected = activate(gemm.activation, sum.value());
      // GELU's slope stays under 1.2, and the constant covers f16's subnormals. Rounding to the
      // output's type needs no margin, as every GPU rounds to nearest there.
      result.values.expect(result.index(batch, row, column), expected,
                           1.2 * sum.error() + std::abs(expected) * roundoff(gemm.output) + 1e-7);
    }
  }
  return result.values.verdict("D");
}

}  // namespace cubinet::checks
