// Decides whether a problem is sound, and whether the tensor cores can take its operands.
#pragma once

#include <cubinet/reference/problems.hpp>

namespace cubinet::reference {

// The most blocks that a grid has in y or z.
constexpr int most_blocks = 65535;

// These throw std::invalid_argument. The first two leave pointers and strides alone.
void check_shape(const Gemm& gemm);
void check_shape(const Attention& attention);
void check_memory(const Gemm& gemm);
void check_memory(const Attention& attention);

bool is_empty(const Gemm& gemm);
bool is_empty(const Attention& attention);

bool suits_tensor_cores(const Gemm& gemm);
bool suits_tensor_cores(const Attention& attention);

Attention with_defaults(Attention attention);

// As many rows and batches as given, or as there are, from `row` and `batch` on.
Gemm part_of(Gemm gemm, std::int64_t row, int rows, std::int64_t batch, int batches);

}  // namespace cubinet::reference
