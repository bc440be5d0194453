#include <cmath>
#include <numbers>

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
  matrices.randomize();
  return matrices;
}

double activate(Activation activation, double x) {
  if (activation == Activation::gelu) return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
  return activation == Activation::relu ? std::max(x, 0.0) : x;
}

// Relative to the sum of the terms' magnitudes. TF32 rounds both factors, and FP8 tensor cores
// keep fewer bits than FP32 while they add.
double error_of_sum(const Gemm& gemm) {
  const bool is_coarse = gemm.input == Type::tf32 || gemm.input == Type::e4m3;
  return (gemm.k + 8) * 2 * roundoff(Type::f32) + (is_coarse ? 2 * roundoff(Type::tf32) : 0);
}

}  // namespace

std::string check(const reference::Kernels& kernels, const GemmCase& given) {
  Gemm gemm = given.problem;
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

  const double alpha = gemm.alpha * (given.has_scales ? scales[0] * scales[1] : 1);
  for (int batch = 0; batch < gemm.batch; ++batch) {
    const std::vector<double> rows = a.dense(batch, gemm.transpose_a);
    const std::vector<double> columns = b.dense(batch, !gemm.transpose_b);
    for (int i = 0; i < gemm.m * gemm.n; ++i) {
      const int row = i / gemm.n;
      const int column = i % gemm.n;
      double sum = 0;
      double magnitude = 0;
      const auto add = [&](double term) {
        sum += term;
        magnitude += std::abs(term);
      };
      for (int k = 0; k < gemm.k; ++k)
        add(alpha * rows[row * gemm.k + k] * columns[column * gemm.k + k]);
      if (gemm.beta != 0) add(gemm.beta * old_c[batch][i]);
      if (given.has_bias) add(bias[column]);
      const double expected = activate(gemm.activation, sum);
      // GELU's slope stays under 1.2, and the constant covers f16's subnormals.
      result.values.expect(
          result.index(batch, row, column), expected,
          1.2 * magnitude * error_of_sum(gemm) + std::abs(expected) * roundoff(gemm.output) + 1e-7);
    }
  }
  return result.values.verdict("D");
}

}  // namespace cubinet::checks
