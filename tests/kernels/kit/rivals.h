// cuBLAS and cuDNN, opened at run time from the machine: either is larger than the whole kit.
// CUBLAS_LIBRARY and CUDNN_LIBRARY name other files than the usual ones.
#pragma once

#include <cubinet/reference/problems.hpp>
#include <functional>

namespace cubinet::checks {

// Queues work on the null stream.
using Work = std::function<void()>;

// These throw std::runtime_error where the library is missing or declines.

// For one batch, with no C, bias or activation, and with A not transposed.
Work with_cublas(const reference::Gemm& gemm);
// For f16 or bf16 with no mask, grouping or offsets, and with `scale` given. Needs cuDNN 9.13.1 or
// later.
Work with_cudnn(const reference::Attention& attention);

// As the libraries number them: 130100 is cuBLAS 13.1.0, and 91900 is cuDNN 9.19.0.
std::size_t cublas_version();
std::size_t cudnn_version();

}  // namespace cubinet::checks
