// GEMM and attention for C++17, on whichever GPU a stream belongs to. Link cubinet::reference.
//
//   cubinet::reference::Kernels kernels;
//   kernels.launch(gemm, stream);
#pragma once

#include <cubinet/cubinet.hpp>
#include <cubinet/reference/problems.hpp>
#include <memory>
#include <stdexcept>

namespace cubinet::reference {  // NOLINT(modernize-concat-nested-namespaces): that needs C++20
inline namespace v1 {

// The problem is sound, but this GPU cannot compute it.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Safe from any thread. Make one and keep it: each loads its own copy of the code, which must
// outlive its launches. Calls throw std::invalid_argument, Unsupported or cubinet::Error.
class Kernels {
 public:
  // From the copy of reference.cubinet inside this library. Does not touch the driver.
  Kernels();
  // From another copy of the same release, which may lack any module but the portable ones.
  explicit Kernels(Bundle bundle);

  // Queues the work, and allocates no device memory. An empty problem queues nothing.
  void launch(const Gemm& gemm, Stream stream = nullptr) const;
  void launch(const Attention& attention, Stream stream = nullptr) const;

  // Loads now what `launch` would run, and tells which variant and image that is.
  const cubinet_choice& load(const Gemm& gemm, Stream stream = nullptr) const;
  const cubinet_choice& load(const Attention& attention, Stream stream = nullptr) const;

  // The same answer for any GPU, without a driver. The problem's pointers may be null.
  Prediction predict(const Gemm& gemm, const cubinet_gpu& gpu) const;
  Prediction predict(const Attention& attention, const cubinet_gpu& gpu) const;

  const Bundle& bundle() const noexcept;

 private:
  class Routes;
  std::shared_ptr<const Routes> routes_;
};

}  // namespace v1
}  // namespace cubinet::reference
