// Reads what a driver needs from a cubin, in any of the three ELF layouts that toolkits write.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules.h"

namespace cubinet::sim {

struct Parameter {
  std::size_t offset = 0;
  std::size_t size = 0;
};

struct KernelCode {
  std::vector<Parameter> parameters;
  std::size_t parameter_bytes = 0;
  int static_shared_memory = 0;
  int registers = 0;
  int frame_bytes = 0;
  std::optional<Dim3> launch_bounds;
  std::optional<Dim3> required_block;
  std::optional<Dim3> required_cluster;
  bool explicit_cluster = false;  // it must be launched with a cluster size
  bool blocks_are_clusters = false;
};

struct Variable {
  std::size_t size = 0;
  std::string initial_value;  // empty for zeros
  bool managed = false;
};

struct Cubin {
  Target target;
  int source_sm = 0;  // the PTX target it was assembled from
  int toolkit = 0;    // 129 for CUDA 12.9
  std::size_t constant_bytes = 0;
  std::map<std::string, KernelCode> kernels;
  std::map<std::string, Variable> variables;
};

/// The driver's load calls take no length, so it comes from the ELF header.
std::size_t cubin_size(const char* image);

Cubin read_cubin(std::string_view bytes);

}  // namespace cubinet::sim
