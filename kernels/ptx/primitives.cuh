// The inline PTX that is not Hopper's own, one instruction to a function and no logic.
//
// The tests put host versions of this folder's headers in their place and run everything else
// unchanged, so shared memory, barriers and exchanges between lanes are reached only through here.
#pragma once

#include "common/types.cuh"

#define DEVICE __device__ __forceinline__

namespace cubinet::reference {

#ifdef __CUDA_ARCH__
constexpr int arch = __CUDA_ARCH__ / 10;
#else
constexpr int arch = 0;
#endif

// Threads

DEVICE void sync_block() { __syncthreads(); }
DEVICE void sync_warp() { __syncwarp(); }
DEVICE float shuffle_xor(float value, int lanes) { return __shfl_xor_sync(~0U, value, lanes); }

// Of a value that all lanes share. It tells the compiler so, which then uses uniform registers.
DEVICE int uniform(int value) { return __shfl_sync(~0U, value, 0); }

// Numbers

DEVICE float as_float(uint32_t bits) { return __uint_as_float(bits); }
DEVICE uint32_t as_bits(float value) { return __float_as_uint(value); }

DEVICE float fast_exp2(float power) {
  float value;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(power));
  return value;
}

// Of the lower 16 bits.
DEVICE float from_f16(uint32_t bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<unsigned short>(bits)));
  return value;
}

DEVICE uint32_t pack_f16(float low, float high) {
  uint32_t pair;
  asm("{ .reg .f16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h}; }"
      : "=r"(pair)
      : "f"(low), "f"(high));
  return pair;
}

// These two need sm_80.
DEVICE uint32_t pack_bf16_natively(float low, float high) {
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
  return pair;
}

DEVICE uint32_t round_to_tf32(uint32_t bits) {
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(as_float(bits)));
  return bits;
}

// Of the lower 16 bits, to a pair of f16. Needs sm_89.
DEVICE uint32_t widen_e4m3(uint32_t bits) {
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(bits) : "h"(static_cast<unsigned short>(bits)));
  return bits;
}

// Memory

DEVICE Shared dynamic_shared() {
  extern __shared__ __align__(1024) char dynamic_bytes[];
  return __cvta_generic_to_shared(dynamic_bytes);
}

template <int Bytes>
DEVICE Shared static_shared() {
  __shared__ __align__(1024) char bytes[Bytes];
  return __cvta_generic_to_shared(bytes);
}

#define WORDS(mode, c) mode((c).word[0]), mode((c).word[1]), mode((c).word[2]), mode((c).word[3])

DEVICE Chunk load_global(const void* from) {
  Chunk c;
  asm volatile("ld.global.v4.b32 {%0, %1, %2, %3}, [%4];" : WORDS("=r", c) : "l"(from) : "memory");
  return c;
}

DEVICE void store_global(void* to, Chunk c) {
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to), WORDS("r", c) : "memory");
}

DEVICE Chunk load_shared(Shared from) {
  Chunk c;
  asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];" : WORDS("=r", c) : "r"(from) : "memory");
  return c;
}

DEVICE uint32_t load_shared_word(Shared from) {
  uint32_t word;
  asm volatile("ld.shared.b32 %0, [%1];" : "=r"(word) : "r"(from) : "memory");
  return word;
}

DEVICE void store_shared(Shared to, Chunk c) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), WORDS("r", c) : "memory");
}

DEVICE void store_shared(Shared to, uint32_t low, uint32_t high) {
  asm volatile("st.shared.v2.b32 [%0], {%1, %2};" ::"r"(to), "r"(low), "r"(high) : "memory");
}

DEVICE void store_shared(Shared to, uint32_t word) {
  asm volatile("st.shared.b32 [%0], %1;" ::"r"(to), "r"(word) : "memory");
}

// Reads `bytes` bytes, which may be none, and fills the rest of the chunk with zeros.
DEVICE void copy_async(Shared to, const void* from, int bytes) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
               "r"(bytes)
               : "memory");
}

DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for this thread's groups of copies, but for the newest `Pending`.
template <int Pending>
DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// A warp's matrices. Lane 8 * i + j gives the address of row j of matrix i.

DEVICE Chunk load_matrices(Shared row) {
  Chunk c;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : WORDS("=r", c)
               : "r"(row)
               : "memory");
  return c;
}

DEVICE Chunk load_matrices_transposed(Shared row) {
  Chunk c;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : WORDS("=r", c)
               : "r"(row)
               : "memory");
  return c;
}

#define SUMS(d) "+f"((d)[0]), "+f"((d)[1]), "+f"((d)[2]), "+f"((d)[3])

// Turing's FP16 shape, 16x8x8.
DEVICE void mma_k8(float (&d)[4], uint32_t a0, uint32_t a1, uint32_t b) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : SUMS(d)
      : "r"(a0), "r"(a1), "r"(b));
}

// 16x8, over 32 bytes of K.
template <typename T>
DEVICE void mma(float (&d)[4], Chunk a, uint32_t b0, uint32_t b1) {
#define MMA(shape, type)                                                         \
  asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type           \
               ".f32 "                                                           \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : SUMS(d)                                                         \
               : WORDS("r", a), "r"(b0), "r"(b1))
  if constexpr (T::type == Type::f16) MMA("m16n8k16", "f16");
  if constexpr (T::type == Type::bf16) MMA("m16n8k16", "bf16");
  if constexpr (T::type == Type::tf32) MMA("m16n8k8", "tf32");
  if constexpr (T::type == Type::e4m3) MMA("m16n8k32", "e4m3");
#undef MMA
}

}  // namespace cubinet::reference
