// wgmma, with both operands in shared memory under the 128-byte swizzle.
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

// From shared memory as it is now. Each lane brings a Product.
void multiply(Lanes lanes) {
  const Product& first = *static_cast<Product*>(lanes[0]);
  const int top = static_cast<int>(thread_index.x / warp_size % 4 * 16);
  float product[16][256] = {};
  for (int k = 0; k < depth; ++k) {
    float b[256];
    for (int column = 0; column < 256; ++column)
      b[column] = element(first.type, first.b, column, k);
    for (int row = 0; row < 16; ++row) {
      const float a = element(first.type, first.a, top + row, k);
      for (int column = 0; column < 256; ++column) product[row][column] += a * b[column];
    }
  }
  for (int lane = 0; lane < warp_size; ++lane) {
    Product& own = *static_cast<Product*>(lanes[lane]);
    if (own.a.bits != first.a.bits || own.b.bits != first.b.bits)
      fault("a warp's lanes gave wgmma different descriptors");
    for (int i = 0; i < 128; ++i)
      own.terms[i] = product[lane / 4 + i / 2 % 2 * 8][i / 4 * 8 + lane % 4 * 2 + i % 2];
  }
}

// The hardware may read at any time from the instruction to its wait, so both ends must agree.
void complete(const Product& issued) {
  Product again = issued;
  meet(multiply, &again);
  if (!std::ranges::equal(issued.terms, again.terms, {}, std::bit_cast<uint32_t, float>,
                          std::bit_cast<uint32_t, float>))
    fault("shared memory changed under a running wgmma");
  for (int i = 0; i < 128; ++i) issued.sums[i] += issued.terms[i];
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

// NOLINTNEXTLINE(readability-non-const-parameter): the wait writes it
void wgmma(Type type, float* d, Descriptor a, Descriptor b) {
  if (!this_thread().fenced_registers) fault("wgmma came before any wgmma.fence");
  if (a.bits >> 46 != 1 << 16 || b.bits >> 46 != 1 << 16)
    fault("a descriptor has a base offset, or a swizzle other than 128 bytes");
  Product product{type, d, a, b, {}};
  meet(multiply, &product);
  this_thread().products.add(product);
}

void commit_wgmma() { this_thread().products.commit(); }

void wait_for_wgmma(int pending, Site site) {
  if (!is_skipped(site)) this_thread().products.wait(pending, complete);
}

}  // namespace cubinet::emulator
