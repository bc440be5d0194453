// wgmma and setmaxnreg. What wgmma reads from shared memory is under the 128-byte swizzle.
#include <string_view>
#include <utility>

#include "block.h"
#include "numbers.h"
#include "tensor_core.h"

namespace cubinet::emulator {
namespace {

constexpr int warp_rows = 16;
constexpr int depth_bytes = 32;

Product& of(Lanes lanes, int lane) { return *static_cast<Product*>(lanes[lane]); }

uint32_t element(Type type, Descriptor descriptor, int outer, int k) {
  const int size = size_of(type);
  const std::byte* at = shared_bytes(Proxy::async, address_in(descriptor, type, outer, k), size);
  const auto low = std::to_integer<uint32_t>(at[0]);
  return size == 1 ? low : low | std::to_integer<uint32_t>(at[1]) << 8;
}

uint32_t element_of_a(Lanes lanes, int row, int k) {
  const Product& holder = of(lanes, row % 8 * 4 + k % 8 / 2);
  if (holder.a_in_registers) return holder.a_in_registers->word[row / 8 + k / 8 * 2] >> k % 2 * 16;
  const int top = static_cast<int>(thread_index.x / warp_size % 4 * warp_rows);
  return element(holder.type, holder.a, top + row, k);
}

// The warp's rows of A, and then all of B, from shared memory and registers as they are now.
std::span<const float> read_operands(Lanes lanes) {
  static float operands[(warp_rows + 256) * depth_bytes];
  const Product& first = of(lanes, 0);
  const int depth = depth_bytes / size_of(first.type);
  float* next = operands;
  for (int row = 0; row < warp_rows; ++row)
    for (int k = 0; k < depth; ++k) *next++ = decode(first.type, element_of_a(lanes, row, k));
  for (int k = 0; k < depth; ++k)
    for (int column = 0; column < first.columns; ++column)
      *next++ = decode(first.type, element(first.type, first.b, column, k));
  return {operands, next};
}

std::size_t hash(std::span<const float> operands) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(operands.data()), operands.size_bytes()});
}

void issue(Lanes lanes) {
  const Product& first = of(lanes, 0);
  const std::size_t operands = hash(read_operands(lanes));
  for (int lane = 0; lane < warp_size; ++lane) {
    Product& own = of(lanes, lane);
    if (own.a.bits != first.a.bits || own.b.bits != first.b.bits)
      fault("a warp's lanes gave wgmma different descriptors");
    own.operands = operands;
  }
}

// The hardware may read at any time from the instruction to its wait, so both ends must agree.
void complete(Lanes lanes) {
  const Product& first = of(lanes, 0);
  const std::span<const float> operands = read_operands(lanes);
  if (hash(operands) != first.operands) fault("an operand changed under a running wgmma");

  const TensorCore core{launch_shape().sm, first.type, Instruction::wgmma};
  const std::size_t depth = depth_bytes / size_of(first.type);
  for (int row = 0; row < warp_rows; ++row) {
    const auto held = [&](int column) -> float& {
      return of(lanes, row % 8 * 4 + column % 8 / 2)
          .sums[column / 8 * 4 + row / 8 * 2 + column % 2];
    };
    float sums[256];
    for (int column = 0; column < first.columns; ++column)
      sums[column] = first.adds ? held(column) : 0;
    core.accumulate({sums, sums + first.columns}, operands.subspan(row * depth, depth),
                    operands.subspan(warp_rows * depth));
    for (int column = 0; column < first.columns; ++column) held(column) = sums[column];
  }
}

void set_registers(unsigned count) {
  if (count < 24 || count > 256 || count % 8 != 0)
    fault("setmaxnreg was not given a multiple of 8 from 24 to 256");
  this_block().free_registers += std::exchange(this_thread().registers, count) - count;
}

}  // namespace

void release_registers(unsigned count) {
  if (count > this_thread().registers) fault("setmaxnreg.dec would raise the count of registers");
  set_registers(count);
}

void claim_registers(unsigned count, Site site) {
  const unsigned held = this_thread().registers;
  if (count < held) fault("setmaxnreg.inc would lower the count of registers");
  wait_until([&] { return this_block().free_registers >= count - held; }, site);
  set_registers(count);
}

Shared address_in(Descriptor descriptor, Type type, int outer, int k) {
  const auto field = [&](int at) {
    return static_cast<Shared>(descriptor.bits >> at & 0x3fff) * 16;
  };
  const Shared leading = field(16);
  const Shared stride = field(32);
  const Shared plain =
      field(0) + (descriptor.transposed
                      ? outer % 64 * 2 + outer / 64 * leading + k % 8 * 128 + k / 8 * stride
                      : outer % 8 * 128 + outer / 8 * stride + k * size_of(type));
  return swizzled(plain);
}

void fence_wgmma(Site site) {
  if (!is_skipped(site)) this_thread().fenced_registers = true;
}

void wgmma(const Wgmma& instruction) {
  if (!this_thread().fenced_registers) fault("a group of wgmma did not start with wgmma.fence");
  const auto is_modelled = [](Descriptor descriptor) { return descriptor.bits >> 46 == 1 << 16; };
  if (!is_modelled(instruction.b) || !(instruction.a_in_registers || is_modelled(instruction.a)))
    fault("a descriptor has a base offset, or a swizzle other than 128 bytes");
  if (size_of(instruction.type) != 2 && (instruction.a.transposed || instruction.b.transposed))
    fault("wgmma transposes only 16-bit elements");
  Product product{instruction};
  meet(issue, &product);
  this_thread().products.add(product);
}

void commit_wgmma() {
  this_thread().products.commit();
  this_thread().fenced_registers = false;
}

void wait_for_wgmma(int pending, Site site) {
  if (is_skipped(site)) return;
  this_thread().products.wait(pending, [](Product product) { meet(complete, &product); });
}

}  // namespace cubinet::emulator
