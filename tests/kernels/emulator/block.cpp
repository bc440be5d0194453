// The scheduler. This file must not be built with a sanitizer, which would not follow the jumps.
#include "block.h"

#include <ucontext.h>

#include <algorithm>
#include <array>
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

enum class State { unborn, ready, at_exchange, at_barrier, waiting, done };

using Resumption = void* [5];

struct Fiber {
  Thread thread;
  State state = State::unborn;
  Exchange exchange = nullptr;
  void* operands = nullptr;
  Site awaited_at;
  Resumption resumption{};
};

// A fault jumps past destructors, so whatever the scheduler allocates is kept here.
struct Launch {
  const Shape* shape;
  const Schedule* schedule;
  const std::function<void()>* kernel;
  Report report;
  std::map<std::pair<const char*, int>, bool> skips;
  Block block;
  std::vector<Fiber> fibers;
  bool has_moved = false;  // some thread, since the warps last took turns
  bool gives_way = false;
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

std::string name_of(Site site) {
  const std::filesystem::path file = site.file;
  return (file.parent_path().filename() / file.filename()).string() + ':' +
         std::to_string(site.line);
}

bool all_are(std::span<const Fiber> fibers, State state) {
  return std::ranges::all_of(fibers, [&](const Fiber& fiber) { return fiber.state == state; });
}

// Until the warp waits, ends or gives way.
void run_warp(unsigned first) {
  const std::span warp(&launch->fibers[first], warp_size);
  do {
    for (const unsigned lane : launch->lane_order) {
      const State state = warp[lane].state;
      const bool can_move = state == State::unborn || state == State::ready;
      launch->has_moved |= can_move;
      if (can_move || state == State::waiting) resume(first + lane);
    }
    if (std::ranges::find(warp, State::waiting, &Fiber::state) != warp.end()) return;
    std::array<void*, warp_size> operands{};
    for (int lane = 0; lane < warp_size; ++lane) {
      const bool is_elsewhere =
          warp[lane].state == State::at_exchange && warp[lane].exchange != warp[0].exchange;
      if (warp[lane].state != warp[0].state || is_elsewhere)
        fault("a warp's lanes did not all reach the same instruction");
      operands[lane] = warp[lane].operands;
    }
    if (warp[0].state != State::at_exchange) return;
    thread_index = {first, 0, 0};
    warp[0].exchange(operands);
    for (Fiber& lane : warp) lane.state = State::ready;
  } while (!std::exchange(launch->gives_way, false));
}

// Once no thread can move: only the block's barrier can let them go on.
void pass_barrier() {
  std::set<std::string> places;
  for (const Fiber& fiber : launch->fibers)
    if (fiber.state == State::waiting) places.insert(name_of(fiber.awaited_at));
  std::string deadlock;
  for (const std::string& place : places) deadlock += ' ' + place;
  if (!deadlock.empty()) fault("a deadlock: threads wait forever at" + deadlock);
  if (!all_are(launch->fibers, State::at_barrier)) fault("a warp left others waiting at a barrier");
  for (Fiber& fiber : launch->fibers) fiber.state = State::ready;
}

void run_block() {
  const Shape& shape = *launch->shape;
  launch->block = {};
  launch->fibers.assign(shape.threads,
                        {.thread = {.registers = shape.registers}, .awaited_at = Site()});
  for (auto& view : launch->shared)
    view.assign(dynamic_base + shape.dynamic_shared, std::byte{0xff});
  launch->awaited.assign(launch->shared[0].size() / sizeof(Chunk), false);
  launch->lane_order = in_order(warp_size);
  while (!all_are(launch->fibers, State::done)) {
    launch->has_moved = false;
    launch->warp_order = in_order(shape.threads / warp_size);
    for (const unsigned warp : launch->warp_order) run_warp(warp * warp_size);
    if (!launch->has_moved) pass_barrier();
  }
  for (const auto& [address, barrier] : launch->block.barriers)
    if (!barrier.copies.empty()) fault("a block ended while TMA was writing its shared memory");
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

Block& this_block() { return launch->block; }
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

void wait_until(const std::function<bool()>& is_ready, Site site) {
  launch->fibers[thread_index.x].awaited_at = site;
  while (!is_ready()) suspend(State::waiting);
  launch->has_moved = true;
}

void give_way() { launch->gives_way = true; }

bool is_skipped(Site site) {
  const auto [known, is_new] = launch->skips.try_emplace({site.file, site.line});
  if (is_new) {
    const std::string name = name_of(site);
    launch->report.sites.insert(name);
    known->second = name == launch->schedule->skipped;
  }
  return known->second;
}

void fault(std::string_view what) {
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
