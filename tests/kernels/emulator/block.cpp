// The scheduler. This file must not be built with a sanitizer, which would not follow the jumps.
#include "block.h"

#include <ucontext.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <numeric>
#include <random>

namespace cubinet::emulator {

Index thread_index;
Index block_index;
Index grid_size;

namespace {

// The odd part keeps the tops of the stacks in different cache sets.
constexpr size_t stack_bytes = 64 * 1024 + 448;

enum class State { unborn, at_exchange, at_barrier, done };

using Resumption = void* [5];

struct Fiber {
  Thread thread;
  State state = State::unborn;
  Exchange exchange = nullptr;
  void* operands = nullptr;
  Resumption resumption{};
};

// A fault jumps past destructors, so whatever the scheduler allocates is kept here.
struct Launch {
  const Shape* shape;
  const Schedule* schedule;
  const std::function<void()>* kernel;
  Report report;
  std::map<std::pair<const char*, int>, bool> skips;
  std::vector<Fiber> fibers;
  std::array<std::vector<std::byte>, 2> shared;
  std::vector<bool> awaited;
  std::unique_ptr<std::byte[]> stacks;
  std::vector<unsigned> warp_order;
  std::vector<unsigned> lane_order;
  std::minstd_rand random;
  Resumption scheduler{};
  Resumption caller{};
};

Launch* launch = nullptr;

// swapcontext makes a system call, and a test switches many millions of times.
[[noreturn, gnu::noinline]] void jump(Resumption& to) { __builtin_longjmp(to, 1); }

[[gnu::noinline]] void suspend(State state) {
  Fiber& fiber = launch->fibers[thread_index.x];
  fiber.state = state;
  if (__builtin_setjmp(fiber.resumption) == 0) jump(launch->scheduler);
}

void run_thread() {
  (*launch->kernel)();
  suspend(State::done);
}

[[gnu::noinline]] void start_thread() {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = &launch->stacks[thread_index.x * stack_bytes],
                      .ss_size = stack_bytes};
  makecontext(&context, run_thread, 0);
  setcontext(&context);
}

[[gnu::noinline]] void resume(unsigned index) {
  thread_index = {index, 0, 0};
  if (__builtin_setjmp(launch->scheduler) != 0) return;
  if (launch->fibers[index].state == State::unborn) start_thread();
  jump(launch->fibers[index].resumption);
}

std::vector<unsigned> in_order(unsigned count) {
  std::vector<unsigned> indexes(count);
  std::iota(indexes.begin(), indexes.end(), 0);
  if (launch->schedule->order == Order::backward) std::ranges::reverse(indexes);
  if (launch->schedule->order == Order::shuffled) std::ranges::shuffle(indexes, launch->random);
  return indexes;
}

// Until the warp reaches the block's barrier or its end.
void run_warp(unsigned first) {
  const std::span warp(&launch->fibers[first], warp_size);
  for (;;) {
    for (const unsigned lane : launch->lane_order) resume(first + lane);
    std::array<void*, warp_size> operands{};
    for (int lane = 0; lane < warp_size; ++lane) {
      if (warp[lane].state != warp[0].state || warp[lane].exchange != warp[0].exchange)
        fault("a warp's lanes did not all reach the same instruction");
      operands[lane] = warp[lane].operands;
    }
    if (warp[0].state != State::at_exchange) return;
    warp[0].exchange(operands);
  }
}

void run_block() {
  const Shape& shape = *launch->shape;
  launch->fibers.assign(shape.threads, {});
  for (auto& view : launch->shared)
    view.assign(dynamic_base + shape.dynamic_shared, std::byte{0xff});
  launch->awaited.assign(launch->shared[0].size() / sizeof(Chunk), false);
  launch->lane_order = in_order(warp_size);
  do {
    launch->warp_order = in_order(shape.threads / warp_size);
    for (const unsigned warp : launch->warp_order) run_warp(warp * warp_size);
    for (const Fiber& fiber : launch->fibers)
      if (fiber.state != launch->fibers[0].state) fault("a warp left others waiting at a barrier");
  } while (launch->fibers[0].state != State::done);
}

[[gnu::noinline]] void run_grid() {
  if (__builtin_setjmp(launch->caller) != 0) return;
  if (launch->shape->threads % warp_size != 0) fault("a block is not made of whole warps");
  grid_size = launch->shape->grid;
  for (block_index.z = 0; block_index.z < grid_size.z; ++block_index.z)
    for (block_index.y = 0; block_index.y < grid_size.y; ++block_index.y)
      for (block_index.x = 0; block_index.x < grid_size.x; ++block_index.x) run_block();
}

}  // namespace

Thread& this_thread() { return launch->fibers[thread_index.x].thread; }
const Shape& launch_shape() { return *launch->shape; }

Report& launch_report() { return launch->report; }
std::vector<bool>::reference is_awaited(Shared address) {
  return launch->awaited[address / sizeof(Chunk)];
}

std::byte* shared_bytes(Proxy proxy, Shared address, int bytes) {
  const auto is_within = [&](Shared base, uint64_t size) {
    return address >= base && uint64_t{address} + bytes <= base + size;
  };
  if (!is_within(static_base, launch->shape->static_shared) &&
      !is_within(dynamic_base, launch->shape->dynamic_shared))
    fault("an access is outside the block's shared memory");
  if ((address & (bytes - 1)) != 0) fault("an access to shared memory is misaligned");
  return &launch->shared[static_cast<int>(proxy)][address];
}

void meet(Exchange exchange, void* operands) {
  Fiber& fiber = launch->fibers[thread_index.x];
  fiber.exchange = exchange;
  fiber.operands = operands;
  suspend(State::at_exchange);
}

bool is_skipped(Site site) {
  const auto [known, is_new] = launch->skips.try_emplace({site.file, site.line});
  if (is_new) {
    const std::filesystem::path file = site.file;
    const std::string name = (file.parent_path().filename() / file.filename()).string() + ':' +
                             std::to_string(site.line);
    launch->report.sites.insert(name);
    known->second = name == launch->schedule->skipped;
  }
  return known->second;
}

void fault(const char* what) {
  launch->report.fault = what;
  jump(launch->caller);
}

void sync_block(Site site) {
  if (!is_skipped(site)) suspend(State::at_barrier);
}

Report run(const Shape& shape, const Schedule& schedule, const std::function<void()>& kernel) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a shuffled run must repeat
  const auto state = std::make_unique<Launch>(Launch{&shape, &schedule, &kernel});
  state->stacks = std::make_unique_for_overwrite<std::byte[]>(shape.threads * stack_bytes);
  launch = state.get();
  run_grid();
  launch = nullptr;
  return state->report;
}

}  // namespace cubinet::emulator
