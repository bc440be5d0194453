// wgmma. What it reads from shared memory is under the 128-byte swizzle.
#include <algorithm>
#include <bit>
#include <cstring>

#include "block.h"
#include "numbers.h"

namespace cubinet::emulator {
namespace {

constexpr int depth = 16;

float element(Type type, Descriptor descriptor, int outer, int k) {
  std::uint16_t bits = 0;
  std::memcpy(&bits, shared_bytes(Proxy::async, address_in(descriptor, outer, k), sizeof bits),
              sizeof bits);
  return decode(type, bits);
}

// Of the warp's 16 rows.
float element_of_a(Lanes lanes, int row, int k) {
  const Product& holder = *static_cast<Product*>(lanes[row % 8 * 4 + k % 8 / 2]);
  if (holder.a_in_registers)
    return decode(holder.type, holder.a_in_registers->word[row / 8 + k / 8 * 2] >> k % 2 * 16);
  const int top = static_cast<int>(thread_index.x / warp_size % 4 * 16);
  return element(holder.type, holder.a, top + row, k);
}

// From shared memory and registers as they are now. Each lane brings a Product.
void multiply(Lanes lanes) {
  const Product& first = *static_cast<Product*>(lanes[0]);
  float product[16][256] = {};
  for (int k = 0; k < depth; ++k) {
    float b[256];
    for (int column = 0; column < first.columns; ++column)
      b[column] = element(first.type, first.b, column, k);
    for (int row = 0; row < 16; ++row) {
      const float a = element_of_a(lanes, row, k);
      for (int column = 0; column < first.columns; ++column) product[row][column] += a * b[column];
    }
  }
  for (int lane = 0; lane < warp_size; ++lane) {
    Product& own = *static_cast<Product*>(lanes[lane]);
    if (own.a.bits != first.a.bits || own.b.bits != first.b.bits)
      fault("a warp's lanes gave wgmma different descriptors");
    for (int i = 0; i < first.columns / 2; ++i)
      own.terms[i] = product[lane / 4 + i / 2 % 2 * 8][i / 4 * 8 + lane % 4 * 2 + i % 2];
  }
}

// The hardware may read at any time from the instruction to its wait, so both ends must agree.
void complete(const Product& issued) {
  Product again = issued;
  meet(multiply, &again);
  if (!std::ranges::equal(issued.terms, again.terms, {}, std::bit_cast<uint32_t, float>,
                          std::bit_cast<uint32_t, float>))
    fault("an operand changed under a running wgmma");
  for (int i = 0; i < issued.columns / 2; ++i)
    issued.sums[i] = (issued.adds ? issued.sums[i] : 0) + issued.terms[i];
}

}  // namespace

Shared address_in(Descriptor descriptor, int outer, int k) {
  const auto field = [&](int at) {
    return static_cast<Shared>(descriptor.bits >> at & 0x3fff) * 16;
  };
  const Shared leading = field(16);
  const Shared stride = field(32);
  const Shared plain =
      field(0) + (descriptor.transposed
                      ? outer % 64 * 2 + outer / 64 * leading + k % 8 * 128 + k / 8 * stride
                      : outer % 8 * 128 + outer / 8 * stride + k * 2);
  return plain ^ (plain >> 7 & 7) << 4;
}

void fence_wgmma(Site site) {
  if (!is_skipped(site)) this_thread().fenced_registers = true;
}

void wgmma(const Wgmma& instruction) {
  if (!this_thread().fenced_registers) fault("a group of wgmma did not start with wgmma.fence");
  const auto is_modelled = [](Descriptor descriptor) { return descriptor.bits >> 46 == 1 << 16; };
  if (!is_modelled(instruction.b) || !(instruction.a_in_registers || is_modelled(instruction.a)))
    fault("a descriptor has a base offset, or a swizzle other than 128 bytes");
  Product product{instruction};
  meet(multiply, &product);
  this_thread().products.add(product);
}

void commit_wgmma() {
  this_thread().products.commit();
  this_thread().fenced_registers = false;
}

void wait_for_wgmma(int pending, Site site) {
  if (!is_skipped(site)) this_thread().products.wait(pending, complete);
}

}  // namespace cubinet::emulator
