// The state of the block that is running, shared by the scheduler and the instructions.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <string_view>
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
  std::size_t operands = 0;  // a hash of them, as they were at the instruction
};

struct Thread {
  Groups<Copy> copies;
  Groups<Product> products;
  std::vector<std::pair<Shared, int>> unfenced;  // writes that wgmma cannot see yet
  bool fenced_registers = false;                 // since the last group of products
  unsigned registers = 0;
};

struct Barrier {
  int arrivals = 0;  // that each phase needs
  int pending = 0;   // of those
  uint32_t parity = 0;
  std::size_t expected_bytes = 0;
  std::vector<Copy> copies;  // that TMA has started for this phase
};

struct Block {
  std::map<Shared, Barrier> barriers;
  unsigned free_registers = 0;
};

// What a whole warp does together, given what each lane brought.
using Lanes = std::span<void* const, warp_size>;
using Exchange = void (*)(Lanes lanes);

Thread& this_thread();
Block& this_block();
const Shape& launch_shape();
Report& launch_report();

// Shared memory as ordinary instructions see it, and as wgmma does.
enum class Proxy { generic, async };
std::byte* shared_bytes(Proxy proxy, Shared address, int bytes);

// The 128-byte swizzle, which TMA and wgmma apply to the address itself.
constexpr Shared swizzled(Shared address) { return address ^ (address >> 7 & 7) << 4; }

// Whether a copy is on its way to the chunk of shared memory at `address`.
std::vector<bool>::reference is_awaited(Shared address);

// Fills shared memory with NaNs, in both proxies, until an asynchronous copy lands there.
void await_copy(Shared to);

// Suspends this lane until its whole warp has brought operands to the same exchange.
void meet(Exchange exchange, void* operands);

// Suspends this lane for as long as `is_ready` says no.
void wait_until(const std::function<bool()>& is_ready, Site site);

// From an exchange: lets all other warps run before this one goes on.
void give_way();

// Records the site, and tells whether the schedule leaves it out.
bool is_skipped(Site site);

// Ends the launch.
[[noreturn]] void fault(std::string_view what);

}  // namespace cubinet::emulator
