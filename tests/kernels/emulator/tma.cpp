// mbarriers, and the copies of TMA that they track.
//
// A phase is complete when all have arrived and the announced bytes have been copied. Here the
// copies take as long as they possibly can: they land when a thread waits for a phase that lacks
// nothing else. A phase without copies completes at its last arrival, and then that warp gives way,
// so that a stage which was released too early is overwritten under it.
#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "block.h"
#include "tensor_map.h"

namespace cubinet::emulator {
namespace {

constexpr int chunk_bytes = sizeof(Chunk);

// What a barrier holds in shared memory. It shows that nothing has been written over the barrier,
// and in the async proxy that its initialisation has been fenced.
constexpr uint64_t mark = 0x7265'6972'7261'626d;

Barrier& barrier_at(Shared address, Proxy proxy = Proxy::generic) {
  if (std::memcmp(shared_bytes(proxy, address, sizeof mark), &mark, sizeof mark) != 0)
    fault(proxy == Proxy::generic ? "an mbarrier is not initialised"
                                  : "TMA was given an mbarrier that is not initialised and fenced");
  return this_block().barriers.at(address);
}

bool try_to_complete(Barrier& barrier) {
  const std::size_t copied = barrier.copies.size() * chunk_bytes;
  if (barrier.pending > 0 || copied < barrier.expected_bytes) return false;
  // On a GPU the phase would complete before the last of them.
  if (copied > barrier.expected_bytes) fault("TMA copied more bytes than an mbarrier expects");
  for (const Copy& copy : barrier.copies) {
    is_awaited(copy.to) = false;
    for (const Proxy proxy : {Proxy::generic, Proxy::async})
      std::memcpy(shared_bytes(proxy, copy.to, chunk_bytes), &copy.data, chunk_bytes);
  }
  barrier = {barrier.arrivals, barrier.arrivals, barrier.parity ^ 1};
  return true;
}

// Returns whether that completed the phase.
bool arrive(Shared address, int bytes) {
  Barrier& barrier = barrier_at(address);
  if (barrier.pending == 0) fault("an mbarrier had more arrivals than its phase takes");
  --barrier.pending;
  barrier.expected_bytes += bytes;
  return barrier.expected_bytes == 0 && try_to_complete(barrier);
}

sim::TensorMap decode_map(const void* bytes) {
  sim::TensorMap map{};
  std::memcpy(&map, bytes, sizeof map);
  if (map.magic != sim::TensorMap::valid) fault("TMA was given no tensor map");
  if (map.rank != 4) fault("a tensor map's rank is not the instruction's");
  const bool is_dense = std::all_of(map.element_strides, map.element_strides + map.rank,
                                    [](int step) { return step == 1; });
  const bool is_a_panel = map.box[0] * map.element_bytes == 128 && map.swizzle_bytes == 128 &&
                          map.box[2] == 1 && map.box[3] == 1;
  if (!is_dense || !is_a_panel || map.interleave_bytes != 0 || map.fills_with_nan)
    fault("the emulator's TMA copies only plain boxes of 128-byte lines, swizzled");
  return map;
}

// The chunk whose first element is `at`, with zeros for what lies outside the tensor.
Chunk read_chunk(const sim::TensorMap& map, const std::array<int64_t, 4>& at) {
  Chunk chunk{};
  int64_t offset = 0;
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    if (at[axis] < 0 || std::cmp_greater_equal(at[axis], map.extents[axis])) return chunk;
    offset +=
        at[axis] * static_cast<int64_t>(axis == 0 ? map.element_bytes : map.strides[axis - 1]);
  }
  const uint64_t left = (map.extents[0] - at[0]) * map.element_bytes;
  read_global(&chunk, static_cast<const char*>(map.address) + offset,
              static_cast<int>(std::min<uint64_t>(left, chunk_bytes)));
  return chunk;
}

}  // namespace

void init_barrier(Shared barrier, int arrivals) {
  if (!this_block().barriers.try_emplace(barrier, Barrier{arrivals, arrivals}).second)
    fault("an mbarrier is initialised twice");
  write_shared(barrier, &mark, sizeof mark);
}

void arrive_as_warp(Shared barrier, Site site) {
  if (is_skipped(site)) return;
  meet(
      [](Lanes lanes) {
        if (arrive(*static_cast<Shared*>(lanes[0]), 0)) give_way();
      },
      &barrier);
}

void arrive_expecting(Shared barrier, int bytes, Site site) {
  if (!is_skipped(site)) arrive(barrier, bytes);
}

void wait_for_phase(Phase phase, Site site) {
  if (is_skipped(site)) return;
  Barrier& barrier = barrier_at(phase.barrier);
  wait_until([&] { return barrier.parity != phase.parity || try_to_complete(barrier); }, site);
}

void copy_box(Shared to, const void* map_bytes, Coordinates first, Shared barrier) {
  const sim::TensorMap map = decode_map(map_bytes);
  if (to % 128 != 0) fault("TMA's destination does not start on 128 bytes");
  std::vector<Copy>& copies = barrier_at(barrier, Proxy::async).copies;
  const int per_chunk = chunk_bytes / map.element_bytes;
  for (int64_t i = 0; i < int64_t{map.box[1]} * 8; ++i) {
    const Shared place = swizzled(to + i * chunk_bytes);
    await_copy(place);
    copies.push_back({place, read_chunk(map, {first.column + i % 8 * per_chunk, first.line + i / 8,
                                              first.head, first.batch})});
  }
}

}  // namespace cubinet::emulator
