// What two compiles of one source must agree on: their images' targets, and the bytes of
// every function. Names are left out, because nvcc puts its process id and directory in some.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace cubinet::bench {

class MachineCode {
 public:
  // Both throw FormatError.
  void add_object(std::string_view object);
  void add_fatbins(std::string_view fatbins);

  // CUB and Thrust name their kernels after the list of targets, so a new target changes all.
  bool uses_cub() const { return uses_cub_; }
  bool operator==(const MachineCode& other) const { return pieces_ == other.pieces_; }

 private:
  std::multiset<std::string> pieces_;
  bool uses_cub_ = false;
};

}  // namespace cubinet::bench
