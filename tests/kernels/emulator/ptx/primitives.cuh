// Stands in for kernels/ptx/primitives.cuh when a kernel is compiled for the host, as the GPU
// whose compute capability is EMULATED_SM.
#pragma once

#include <cmath>

#include "instructions.h"
#include "numbers.h"

#define DEVICE inline
#define __global__ __attribute__((visibility("default")))
#define __launch_bounds__(...)
#define threadIdx ::cubinet::emulator::thread_index
#define blockIdx ::cubinet::emulator::block_index
#define gridDim ::cubinet::emulator::grid_size

namespace cubinet::reference {

using emulator::Site;

constexpr int arch = EMULATED_SM;

inline void sync_block(Site site = Site()) { emulator::sync_block(site); }
inline void sync_warp(Site site = Site()) { emulator::sync_warp(site); }
using emulator::shuffle_xor;
using emulator::uniform;

inline float as_float(uint32_t bits) { return __builtin_bit_cast(float, bits); }
inline uint32_t as_bits(float value) { return __builtin_bit_cast(uint32_t, value); }
inline float fast_exp2(float power) { return power < -126 ? 0 : std::exp2(power); }
inline float from_f16(uint32_t bits) { return emulator::decode(Type::f16, bits); }

inline uint32_t pack_f16(float low, float high) {
  return emulator::encode(Type::f16, low) | emulator::encode(Type::f16, high) << 16;
}

inline uint32_t pack_bf16_natively(float low, float high) {
  return emulator::encode(Type::bf16, low) | emulator::encode(Type::bf16, high) << 16;
}

inline uint32_t round_to_tf32(uint32_t bits) {
  return std::isfinite(as_float(bits)) ? (bits + 0x1000) & ~0x1fffU : bits;
}

inline uint32_t widen_e4m3(uint32_t bits) {
  return pack_f16(emulator::decode(Type::e4m3, bits), emulator::decode(Type::e4m3, bits >> 8));
}

inline Shared dynamic_shared() { return emulator::dynamic_base; }

template <int Bytes>
Shared static_shared() {
  return emulator::claim_static_shared(Bytes);
}

inline Chunk load_global(const void* from) {
  Chunk chunk;
  emulator::read_global(&chunk, from, sizeof chunk);
  return chunk;
}

inline void store_global(void* to, Chunk chunk) { emulator::write_global(to, chunk); }

inline Chunk load_shared(Shared from) {
  Chunk chunk;
  emulator::read_shared(&chunk, from, sizeof chunk);
  return chunk;
}

inline uint32_t load_shared_word(Shared from) {
  uint32_t word;
  emulator::read_shared(&word, from, sizeof word);
  return word;
}

inline void store_shared(Shared to, Chunk chunk) {
  emulator::write_shared(to, &chunk, sizeof chunk);
}
inline void store_shared(Shared to, uint32_t word) {
  emulator::write_shared(to, &word, sizeof word);
}

inline void store_shared(Shared to, uint32_t low, uint32_t high) {
  const uint32_t pair[] = {low, high};
  emulator::write_shared(to, pair, sizeof pair);
}

using emulator::commit_copies;
using emulator::copy_async;

template <int Pending>
void wait_for_copies(Site site = Site()) {
  emulator::wait_for_copies(Pending, site);
}

inline Chunk load_matrices(Shared row) { return emulator::load_matrices(row, false); }
inline Chunk load_matrices_transposed(Shared row) { return emulator::load_matrices(row, true); }

inline void mma_k8(float (&d)[4], uint32_t a0, uint32_t a1, uint32_t b) {
  const uint32_t a[] = {a0, a1};
  emulator::mma(Type::f16, d, a, &b, 1);
}

template <typename T>
void mma(float (&d)[4], Chunk a, uint32_t b0, uint32_t b1) {
  const uint32_t b[] = {b0, b1};
  emulator::mma(T::type, d, a.word, b, 2);
}

}  // namespace cubinet::reference
