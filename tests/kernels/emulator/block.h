// The state of the block that is running, shared by the scheduler and the instructions.
#pragma once

#include <array>
#include <cstddef>
#include <deque>
#include <span>
#include <utility>
#include <vector>

#include "emulator.h"

namespace cubinet::emulator {

constexpr int warp_size = 32;

// Work that completes in the groups in which it was committed, oldest first.
template <typename Work>
class Groups {
 public:
  void add(const Work& work) { open_.push_back(work); }
  void commit() { committed_.push_back(std::exchange(open_, {})); }

  template <typename Complete>
  void wait(std::size_t pending, Complete complete) {
    for (; committed_.size() > pending; committed_.pop_front())
      for (const Work& work : committed_.front()) complete(work);
  }

 private:
  std::vector<Work> open_;
  std::deque<std::vector<Work>> committed_;
};

struct Copy {
  Shared to;
  Chunk data;
};

struct Product : Wgmma {
  std::array<float, 128> terms{};
};

struct Thread {
  Groups<Copy> copies;
  Groups<Product> products;
  std::vector<std::pair<Shared, int>> unfenced;  // writes that wgmma cannot see yet
  bool fenced_registers = false;                 // since the last group of products
};

// What a whole warp does together, given what each lane brought.
using Lanes = std::span<void* const, warp_size>;
using Exchange = void (*)(Lanes lanes);

Thread& this_thread();
const Shape& launch_shape();
Report& launch_report();

// Shared memory as ordinary instructions see it, and as wgmma does.
enum class Proxy { generic, async };
std::byte* shared_bytes(Proxy proxy, Shared address, int bytes);

// Whether a copy is on its way to the chunk of shared memory at `address`.
std::vector<bool>::reference is_awaited(Shared address);

// Suspends this lane until its whole warp has brought operands to the same exchange.
void meet(Exchange exchange, void* operands);

// Records the site, and tells whether the schedule leaves it out.
bool is_skipped(Site site);

// Ends the launch.
[[noreturn]] void fault(const char* what);

}  // namespace cubinet::emulator
