// What one TMA instruction copies. The host puts it in every tensor map, and kernels build their
// tiles from several, so a kernel's tile can change without the host's knowing.
#pragma once

namespace cubinet::reference {

constexpr int box_lines = 64;
constexpr int box_line_bytes = 128;  // the most that the 128-byte swizzle allows

}  // namespace cubinet::reference
