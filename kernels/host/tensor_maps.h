// Describes a problem's operands to TMA, or says that it cannot take them.
#pragma once

#include <array>
#include <cubinet/cubinet.hpp>
#include <cubinet/reference/problems.hpp>

namespace cubinet::reference {

// These ask only what TMA needs beyond suits_tensor_cores. An empty problem, or one without
// pointers, is a question about its kind, so strides that it leaves at zero do not count against
// it.
bool suits_tma(const Gemm& gemm);
bool suits_tma(const Attention& attention);

// In the order of the kernels' parameters.
std::array<TiledTensor, 2> tensors_of(const Gemm& gemm);
std::array<TiledTensor, 3> tensors_of(const Attention& attention);

}  // namespace cubinet::reference
