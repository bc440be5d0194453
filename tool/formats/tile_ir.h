// Reads the outline of Tile IR bytecode: its version and its kernels.
//
// Tile IR is to `__tile_global__` kernels what PTX is to the others: the driver compiles it.
// NVIDIA's Tile IR specification describes the format under "Binary Format". Operations are
// not decoded here. Everything here throws FormatError.
#pragma once

#include <string_view>
#include <vector>

#include "core/compat.h"
#include "formats/bytes.h"

namespace cubinet::formats {

inline constexpr int oldest_tile_sm = 80;
// What nvcc puts in the tile code of a source that has no tile kernel.
inline constexpr std::string_view tile_placeholder_kernel = "__$dummy_kernel";

struct TileKernel {
  std::string_view symbol;
  Bytes body;

  bool only_returns() const;
};

bool is_tile_ir(Bytes bytes);

// The bytecode's version is that of a toolkit. It names no target, and so has the oldest.
ImageTraits read_tile_ir_traits(Bytes bytes);

// In file order.
std::vector<TileKernel> read_tile_kernels(Bytes bytes);

}  // namespace cubinet::formats
