#include "checks/cases.h"

namespace cubinet::checks {

using reference::Activation;
using reference::Type;

std::vector<GemmCase> gemm_cases(Type input) {
  const auto sized = [&](int m, int n, int k) {
    return reference::Gemm{.m = m, .n = n, .k = k, .input = input, .transpose_b = true};
  };
  std::vector<GemmCase> cases = {{"one block", sized(120, 250, 421)},
                                 {"a long K", sized(33, 70, 421)},
                                 {"one element", sized(1, 1, 1)},
                                 {"a whole tile", sized(128, 256, 64)},
                                 {"more than a band of tiles", sized(1160, 260, 3)}};
  cases[0].problem.output = Type::f16;  // so that warps leave by both ways of writing D
  const auto add = [&](const char* name, const reference::Gemm& problem) -> GemmCase& {
    return cases.emplace_back(GemmCase{name, problem});
  };

  for (const bool transpose_a : {false, true}) {
    for (const bool transpose_b : {false, true}) {
      const std::string name = std::string(transpose_a ? "T" : "N") + (transpose_b ? "T" : "N");
      GemmCase edges{name + " across tile edges", sized(131, 267, 139)};
      GemmCase odd{.name = name + " misaligned", .problem = sized(37, 21, 35), .misaligned = true};
      for (GemmCase* each : {&edges, &odd}) {
        each->problem.transpose_a = transpose_a;
        each->problem.transpose_b = transpose_b;
        cases.push_back(*each);
      }
    }
  }

  for (const auto& [name, output, activation] :
       {std::tuple("batches, C and bias", Type::f32, Activation::none),
        {"ReLU to bf16", Type::bf16, Activation::relu},
        {"GELU to f16", Type::f16, Activation::gelu}}) {
    GemmCase& fused = add(name, sized(70, 83, 45));
    fused.problem.batch = 2;
    fused.problem.output = output;
    fused.problem.activation = activation;
    fused.problem.alpha = 0.75F;
    fused.problem.beta = -1.5F;
    fused.has_bias = true;
    fused.has_scales = activation != Activation::none;
    fused.in_place = activation == Activation::relu;
    fused.shares_b = activation == Activation::gelu;
  }

  GemmCase odd_output = cases.back();
  odd_output.name = "misaligned C, D and bias";
  odd_output.misaligned_output = true;
  cases.push_back(odd_output);

  for (const bool misaligned : {false, true}) {
    GemmCase& plain = add(misaligned ? "misaligned bf16 alone" : "bf16 alone", sized(70, 267, 19));
    plain.problem.batch = 2;
    plain.problem.output = Type::bf16;
    plain.problem.alpha = 0.75F;
    plain.misaligned_output = misaligned;
  }
  GemmCase& many = add("several tiles for a persistent block", sized(3, 256, 270));
  many.problem.output = Type::f16;
  many.fills_gpu = true;
  add("no K", sized(9, 20, 0)).problem.beta = 2;
  return cases;
}

std::vector<AttentionCase> attention_cases(Type type, int head_size) {
  std::vector<AttentionCase> cases;
  const auto add = [&](const char* name, int queries, int keys, bool causal) -> AttentionCase& {
    return cases.emplace_back(AttentionCase{name,
                                            {.head_size = head_size,
                                             .queries = queries,
                                             .keys = keys,
                                             .type = type,
                                             .causal = causal}});
  };
  // The first is long enough for every variant to reuse a stage of shared memory.
  add("one block", 120, 400, false);
  add("one query and one key", 1, 1, false);
  add("whole tiles", 128, 64, false).has_log_sum_exp = false;
  add("no keys", 5, 0, false);
  add("causal", 201, 201, true);
  add("causal with more keys", 35, 133, true).problem.scale = 0.3F;
  add("fully masked rows", 170, 30, true);
  add("large logits", 40, 100, true).magnitude = 40;
  add("logits that grow past the fused exponent", 40, 300, false).magnitude = 14;
  add("logits of a billion", 20, 70, false).magnitude = 30000;
  add("misaligned", 37, 41, true).misaligned = true;

  AttentionCase& grouped = add("grouped heads", 19, 37, false);
  grouped.problem.batch = 2;
  grouped.problem.heads = 4;
  grouped.problem.kv_heads = 2;
  grouped.heads_outermost = true;

  AttentionCase& shared = add("keys that all sequences share", 19, 37, false);
  shared.problem.batch = 2;
  shared.shares_keys = true;

  for (const bool causal : {false, true}) {
    AttentionCase& ragged = add(causal ? "ragged and causal" : "ragged", 130, 0, causal);
    ragged.problem.batch = 4;
    ragged.problem.heads = causal ? 1 : 2;
    ragged.problem.kv_heads = 1;
    ragged.ragged_queries = {130, 0, 7, 33};
    ragged.ragged_keys = {20, 9, 0, 70};
  }
  return cases;
}

}  // namespace cubinet::checks
