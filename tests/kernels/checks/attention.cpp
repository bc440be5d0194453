#include <algorithm>
#include <cmath>
#include <numeric>

#include "checks/array.h"
#include "checks/cases.h"

namespace cubinet::checks {
namespace {

using reference::Attention;

class Sequences {
 public:
  Sequences(int batch, int length, const std::vector<int>& ragged)
      : lengths_(ragged.empty() ? std::vector(batch, length) : ragged), offsets_(batch + 1) {
    std::partial_sum(lengths_.begin(), lengths_.end(), offsets_.begin() + 1);
    if (!ragged.empty()) device_ = copy_to_device(offsets_.data(), offsets_.size() * sizeof(int));
  }

  int length(int sequence) const { return lengths_[sequence]; }
  int offset(int sequence) const { return offsets_[sequence]; }
  int total() const { return offsets_.back(); }
  const int* on_device() const { return static_cast<const int*>(device_.get()); }

 private:
  std::vector<int> lengths_;
  std::vector<int> offsets_;
  DeviceMemory device_{nullptr, cudaFree};
};

class Vectors {
 public:
  // `padding` differs among Q, K, V and O, so that none can use another's strides.
  Vectors(const AttentionCase& given, const Sequences& sequences, int heads, int padding)
      : sequences_(sequences),
        heads_(heads),
        size_(given.problem.head_size),
        pitch_(size_ + padding + (given.misaligned ? 1 : 0)),
        row_stride_(given.heads_outermost ? pitch_ : heads * pitch_),
        head_stride_(given.heads_outermost ? sequences.total() * pitch_ : pitch_),
        values_(given.problem.type,
                std::max<int64_t>(0, sequences.total() * heads * pitch_ - (pitch_ - size_)),
                given.misaligned ? 1 : 0) {}

  int64_t index(int sequence, int row, int head) const {
    return (sequences_.offset(sequence) + row) * row_stride_ + head * head_stride_;
  }

  void randomize(double magnitude) {
    for (int row = 0; row < sequences_.total(); ++row)
      for (int head = 0; head < heads_; ++head)
        values_.randomize(index(0, row, head), size_, magnitude);
  }

  std::vector<std::vector<double>> rows(int sequence, int head) const {
    std::vector all(sequences_.length(sequence), std::vector<double>(size_));
    for (int row = 0; row < sequences_.length(sequence); ++row)
      for (int i = 0; i < size_; ++i) all[row][i] = values_[index(sequence, row, head) + i];
    return all;
  }

  template <typename Void>
  void upload(reference::Heads<Void>& heads) {
    const int64_t batch_stride = sequences_.on_device() ? 0 : sequences_.length(0) * row_stride_;
    heads = {values_.upload(), batch_stride, row_stride_, head_stride_};
  }

  Array& values() { return values_; }

 private:
  const Sequences& sequences_;
  int heads_;
  int size_;
  int64_t pitch_;
  int64_t row_stride_;
  int64_t head_stride_;
  Array values_;
};

struct Row {
  std::vector<double> output;
  std::vector<double> tolerance;
  double log_sum_exp = -std::numeric_limits<double>::infinity();
  double score_error = 0;
};

using Rows = std::vector<std::vector<double>>;

// By the definition, with all of the scores at hand.
//
// The tolerances follow from emulator/tensor_core.cpp. With u = 2^-24:
//
// - A score's error is taken as 16 u times the sum of its terms' magnitudes. The worst case is
//   greater, but the terms' signs are random. On the model of any GPU, the log-sum-exp has
//   used at most 0.27 of this.
// - That moves a weight w by at most 2 w (1 - w) times as much, to first order. We allow double.
// - Adding up the values loses under 2 u of their weighted magnitudes for each key, as in a GEMM.
//   The sum of the weights loses u for each key, and exp2 and the division a few more in all.
// - Each weight is rounded to the element type, and so is the output. We allow a quarter more.
//   The constant covers f16's subnormals.
Row attend(const Attention& problem, const std::vector<double>& query, const Rows& keys,
           const Rows& values, int seen) {
  const double scale = problem.scale != 0 ? problem.scale : 1 / std::sqrt(problem.head_size);
  Row row{std::vector<double>(query.size()), std::vector<double>(query.size())};
  if (seen <= 0) return row;

  std::vector<double> scores(seen);
  for (int key = 0; key < seen; ++key) {
    double magnitude = 0;
    for (size_t i = 0; i < query.size(); ++i) {
      scores[key] += scale * query[i] * keys[key][i];
      magnitude += scale * std::abs(query[i] * keys[key][i]);
    }
    row.score_error = std::max(row.score_error, 16 * roundoff(Type::f32) * magnitude);
  }
  const double peak = std::ranges::max(scores);
  double sum = 0;
  for (const double score : scores) sum += std::exp(score - peak);
  row.log_sum_exp = peak + std::log(sum);

  const double rounding = 1.25 * roundoff(problem.type);
  const double adding = (3 * seen + 16) * roundoff(Type::f32);
  for (int key = 0; key < seen; ++key) {
    const double weight = std::exp(scores[key] - peak) / sum;
    const double error = rounding + adding + 4 * row.score_error * (1 - weight);
    for (size_t i = 0; i < query.size(); ++i) {
      row.output[i] += weight * values[key][i];
      row.tolerance[i] += weight * std::abs(values[key][i]) * error + 1e-7;
    }
  }
  for (size_t i = 0; i < query.size(); ++i) row.tolerance[i] += rounding * std::abs(row.output[i]);
  return row;
}

}  // namespace

std::string check(const reference::Kernels& kernels, const AttentionCase& given) {
  Attention problem = given.problem;
  const int kv_heads = problem.kv_heads != 0 ? problem.kv_heads : problem.heads;
  const Sequences queries(problem.batch, problem.queries, given.ragged_queries);
  const Sequences keys(problem.batch, problem.keys, given.ragged_keys);
  Vectors q(given, queries, problem.heads, 0);
  Vectors k(given, keys, kv_heads, 8);
  Vectors v(given, keys, kv_heads, 16);
  Vectors o(given, queries, problem.heads, 24);
  Array log_sum_exp(Type::f32, int64_t{problem.batch} * problem.heads * problem.queries);
  q.randomize(given.magnitude);
  k.randomize(given.magnitude);
  v.randomize(1);

  q.upload(problem.q);
  k.upload(problem.k);
  v.upload(problem.v);
  o.upload(problem.o);
  void* statistics = log_sum_exp.upload();
  if (given.has_log_sum_exp) problem.log_sum_exp = static_cast<float*>(statistics);
  if (given.shares_keys) problem.k.batch_stride = problem.v.batch_stride = 0;
  problem.query_offsets = queries.on_device();
  problem.key_offsets = keys.on_device();

  kernels.launch(problem);
  o.values().download();
  log_sum_exp.download();

  for (int block = 0; block < problem.batch * problem.heads; ++block) {
    const int sequence = block / problem.heads;
    const int head = block % problem.heads;
    const int source = given.shares_keys ? 0 : sequence;  // of the keys and values
    const Rows q_rows = q.rows(sequence, head);
    const Rows k_rows = k.rows(source, head * kv_heads / problem.heads);
    const Rows v_rows = v.rows(source, head * kv_heads / problem.heads);
    for (int i = 0; i < queries.length(sequence); ++i) {
      const int hidden = problem.causal ? queries.length(sequence) - 1 - i : 0;
      const Row row = attend(problem, q_rows[i], k_rows, v_rows, keys.length(sequence) - hidden);
      for (int j = 0; j < problem.head_size; ++j)
        o.values().expect(o.index(sequence, i, head) + j, row.output[j], row.tolerance[j]);
      if (given.has_log_sum_exp)
        log_sum_exp.expect(block * problem.queries + i, row.log_sum_exp, row.score_error + 1e-5);
    }
  }
  return o.values().verdict("O") + log_sum_exp.verdict("log_sum_exp");
}

}  // namespace cubinet::checks
