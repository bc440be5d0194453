#include "kit/workload.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace cubinet::checks {
namespace {

using reference::Attention;
using reference::Gemm;
using Inputs = std::vector<RandomInput>;
using Sample = std::map<int64_t, double>;  // of the right results, by their index

constexpr int full_size = 4096;
constexpr double gemm_goal = 0.9;
constexpr double attention_goal = 0.8;

// All of a problem's operands have this many.
int64_t elements(const Gemm& gemm) { return int64_t{gemm.m} * gemm.n; }
int64_t elements(const Attention& attention) { return attention.q.batch_stride; }

Sample sample_of(const Gemm& gemm, const Inputs& inputs, std::mt19937_64& random) {
  Sample sample;
  const int64_t size = gemm.k;
  for (int i = 0; i < 2048; ++i) {
    const auto index = static_cast<int64_t>(random() % elements(gemm));
    const int64_t row = index / size;
    const int64_t column = index % size;
    double sum = 0;
    for (int64_t k = 0; k < size; ++k)
      sum += inputs[0][row * size + k] *
             inputs[1][gemm.transpose_b ? column * size + k : k * size + column];
    sample[index] = sum;
  }
  return sample;
}

// One row of each head.
Sample sample_of(const Attention& attention, const Inputs& inputs, std::mt19937_64& random) {
  Sample sample;
  const int size = attention.head_size;
  for (int head = 0; head < attention.heads; ++head) {
    const int64_t first = head * attention.q.head_stride;
    const int64_t query = first + static_cast<int64_t>(random() % attention.queries) * size;
    std::vector<double> row(size);
    double total = 0;
    for (int64_t key = first; key < first + attention.k.head_stride; key += size) {
      double score = 0;
      for (int i = 0; i < size; ++i) score += inputs[0][query + i] * inputs[1][key + i];
      const double weight = std::exp(score * attention.scale);
      for (int i = 0; i < size; ++i) row[i] += weight * inputs[2][key + i];
      total += weight;
    }
    for (int i = 0; i < size; ++i) sample[query + i] = row[i] / total;
  }
  return sample;
}

}  // namespace

double Problem::flops() const {
  if (const auto* gemm = std::get_if<Gemm>(&shape)) return 2.0 * gemm->m * gemm->n * gemm->k;
  const auto& attention = std::get<Attention>(shape);
  return 4.0 * static_cast<double>(elements(attention)) * attention.keys;
}

const cubinet_choice* Problem::predict(const reference::Kernels& kernels,
                                       const cubinet_gpu& gpu) const {
  return std::visit([&](const auto& each) { return kernels.predict(each, gpu).choice; }, shape);
}

Problem gemm_problem(Type input, bool transpose_b, int size) {
  Type output = input;
  if (input == Type::tf32) output = Type::f32;
  if (input == Type::e4m3) output = Type::bf16;
  const std::string type = name_of(input);
  return {"gemm-" + type + (transpose_b ? "-nt" : "-nn"),
          "GEMM " + type + (transpose_b ? " NT" : " NN"), size,
          Gemm{.m = size,
               .n = size,
               .k = size,
               .input = input,
               .output = output,
               .transpose_b = transpose_b,
               .a = {nullptr, size},
               .b = {nullptr, size},
               .d = {nullptr, size}},
          input == Type::bf16 && size == full_size ? gemm_goal : 0};
}

Problem attention_problem(Type type, int head_size, int size) {
  const int heads = std::max(1, size / 128);
  const int64_t per_head = int64_t{size} * head_size;
  const int64_t count = heads * per_head;
  return {"attention" + std::to_string(head_size) + '-' + name_of(type),
          std::string("attention ") + name_of(type) + ", " + std::to_string(heads) + " heads of " +
              std::to_string(head_size),
          size,
          Attention{.heads = heads,
                    .head_size = head_size,
                    .queries = size,
                    .keys = size,
                    .type = type,
                    .scale = 1 / std::sqrt(static_cast<float>(head_size)),
                    .q = {nullptr, count, head_size, per_head},
                    .k = {nullptr, count, head_size, per_head},
                    .v = {nullptr, count, head_size, per_head},
                    .o = {nullptr, count, head_size, per_head}},
          size == full_size ? attention_goal : 0};
}

Workload::Workload(const Problem& problem) : shape_(problem.shape) {
  const auto add = [&](Type type, int64_t count) {
    return inputs_.emplace_back(type, count, inputs_.size()).data();
  };
  if (auto* gemm = std::get_if<Gemm>(&shape_)) {
    for (auto* matrix : {&gemm->a, &gemm->b}) matrix->data = add(gemm->input, elements(*gemm));
  } else {
    auto& attention = std::get<Attention>(shape_);
    for (auto* heads : {&attention.q, &attention.k, &attention.v})
      heads->data = add(attention.type, elements(attention));
  }
}

Output Workload::new_output() const {
  if (const auto* gemm = std::get_if<Gemm>(&shape_)) return {gemm->output, elements(*gemm)};
  const auto& attention = std::get<Attention>(shape_);
  return {attention.type, elements(attention)};
}

Shape Workload::writing_to(const Output& output) const {
  auto shape = shape_;
  auto* gemm = std::get_if<Gemm>(&shape);
  (gemm ? gemm->d.data : std::get<Attention>(shape).o.data) = output.data();
  return shape;
}

void Workload::check_sample(const std::vector<float>& results) const {
  const auto fail = [&](int64_t index, const std::string& rest) {
    throw std::runtime_error("element " + std::to_string(index) + " of the timed problem is " +
                             std::to_string(results[index]) + rest);
  };
  const auto lost = std::ranges::find_if_not(results, [](float x) { return std::isfinite(x); });
  if (lost != results.end()) fail(lost - results.begin(), "");

  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): runs must repeat
  const Sample sample =
      std::visit([&](const auto& shape) { return sample_of(shape, inputs_, random); }, shape_);
  // Rounding costs a small part of a typical result's size, and a lost tile far more.
  double squares = 0;
  for (const auto& [index, right] : sample) squares += right * right;
  const double tolerance = 0.1 * std::sqrt(squares / static_cast<double>(sample.size()));
  for (const auto& [index, right] : sample)
    if (std::abs(results[index] - right) > tolerance) fail(index, ", not " + std::to_string(right));
}

}  // namespace cubinet::checks
