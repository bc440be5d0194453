#include "rules.h"

#include <algorithm>
#include <charconv>
#include <limits>

namespace cubinet::sim {

std::string Target::name() const {
  constexpr std::array suffixes{"", "f", "a"};
  return (is_cubin ? "sm_" : "compute_") + std::to_string(sm) + suffixes.at(suffix);
}

Target parse_target(std::string_view text, bool is_cubin) {
  Target target{is_cubin};
  const char* end = text.end();
  const std::string_view rest(std::from_chars(text.begin(), end, target.sm).ptr, end);
  if (rest.starts_with('a')) target.suffix = Target::specific;
  if (rest.starts_with('f')) target.suffix = Target::family;
  return target;
}

bool is_tegra(int sm) {
  return sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 101 || sm == 110;
}

bool runs_on(const Target& target, int device_sm) {
  if (target.sm == device_sm) return true;
  if (target.sm > device_sm) return false;
  if (!target.is_cubin) {
    const bool renamed_thor = target.sm == 101 && device_sm == 110;
    if (renamed_thor || target.suffix == Target::plain) return true;
  }
  return target.suffix != Target::specific && target.sm / 10 == device_sm / 10 &&
         !is_tegra(target.sm) && !is_tegra(device_sm);
}

int newest_ptx(int cuda) {
  const int major = cuda / 1000;
  const int minor = cuda % 1000 / 10;
  if (major > 13) return std::numeric_limits<int>::max();
  const int skipped = major == 12 && minor >= 6 ? 1 : 0;  // CUDA 12.6 brought no new PTX
  return (major - 4) * 10 + minor - skipped;
}

int opt_in_shared_memory(int sm) {
  if (sm < 70) return default_shared_memory;
  if (sm < 75) return 96 * 1024;
  if (sm < 80) return 64 * 1024;
  if (sm == 80 || sm == 87) return 163 * 1024;
  return (sm < 90 || sm / 10 == 12 ? 99 : 227) * 1024;
}

int threads_per_multiprocessor(int sm) {
  if (sm == 75 || sm == 107) return 1024;
  return sm / 10 > 10 || sm == 101 || (sm > 80 && sm < 90) ? 1536 : 2048;
}

int threads_that_fit(int registers_per_thread) {
  // Registers come in eights, and warps in fours.
  const int allotted = std::max(8, (registers_per_thread + 7) / 8 * 8);
  return block_registers / allotted / 128 * 128;
}

}  // namespace cubinet::sim
