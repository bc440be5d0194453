// Questions about the shapes of launches and of tensor maps. questions.cpp words them.
#pragma once

#include <array>

#include "questions/asking.h"

namespace cubinet::kit::ask {

Answer most_shared_memory();
Answer block_size_grid();
Answer block_size_grid_of_cuda_12();
Answer grid_limit_of_clusters();
Answer partial_cluster();

// Of 16-bit elements. As it stands, it is beyond any doubt valid.
struct TensorMap {
  std::array<cuuint64_t, 3> sizes{64, 64, 2};
  std::array<cuuint64_t, 2> strides{128, 8192};  // in bytes, from the second dimension on
  std::array<cuuint32_t, 3> box{64, 64, 1};
  bool has_context = true;
};

Answer encode(const TensorMap& map);

}  // namespace cubinet::kit::ask
