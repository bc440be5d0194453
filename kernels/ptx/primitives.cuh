// All of the kernels' inline PTX, one instruction to a function and no logic.
//
// The tests put a host version of this header in its place and run everything else unchanged, so
// shared memory, barriers and exchanges between lanes are reached only through here.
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

// A warpgroup's matrices, on sm_90a

#define SLAB(s)                                                                       \
  SUMS((s)[0]), SUMS((s)[1]), SUMS((s)[2]), SUMS((s)[3]), SUMS((s)[4]), SUMS((s)[5]), \
      SUMS((s)[6]), SUMS((s)[7])

// Shows this thread's writes of shared memory to wgmma, which reads through the async proxy.
DEVICE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// No instruction: it keeps the compiler from moving any use of these registers across.
DEVICE void pin(float& value) { asm volatile("" : "+f"(value)::"memory"); }
DEVICE void pin(Chunk& c) { asm volatile("" : WORDS("+r", c)::"memory"); }

template <typename Value, int Count>
DEVICE void pin(Value (&values)[Count]) {
#pragma unroll
  for (Value& value : values) pin(value);
}

// The fence and the wait pin the sums.
template <typename Sums>
DEVICE void fence_wgmma(Sums& sums) {
  pin(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

DEVICE void commit_wgmma() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending, typename Sums>
DEVICE void wait_for_wgmma(Sums& sums) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
  pin(sums);
}

#define FIRST_32                                                           \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NEXT_32                                                                      \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NEXT_64                                                                    \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, "              \
  "%77, %78, %79, %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, "              \
  "%90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, "           \
  "%103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, " \
  "%116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define FIRST_64 FIRST_32 ", " NEXT_32
#define FIRST_128 FIRST_64 ", " NEXT_64

// `adds` is an operand that says whether the sums are added to or replaced.
#define WGMMA(columns, type, adds, operands) \
  "{ .reg .pred add; setp.ne.b32 add, " adds \
  ", 0; "                                    \
  "wgmma.mma_async.sync.aligned.m64n" columns "k16.f32." type "." type " " operands "; }"

// 64x256x16, from two descriptors. An operand that is not K-major is "transposed".
template <typename T, bool TransposeA, bool TransposeB>
DEVICE void wgmma(Slabs& d, uint64_t a, uint64_t b) {
#define WIDE(type)                                                                           \
  asm volatile(WGMMA("256", type, "1", "{" FIRST_128 "}, %128, %129, add, 1, 1, %130, %131") \
               : SLAB(d[0]), SLAB(d[1]), SLAB(d[2]), SLAB(d[3])                              \
               : "l"(a), "l"(b), "n"(int{TransposeA}), "n"(int{TransposeB})                  \
               : "memory")
  if constexpr (T::type == Type::f16) WIDE("f16");
  if constexpr (T::type == Type::bf16) WIDE("bf16");
#undef WIDE
}

// 64x64x16 or 64x128x16, with A in registers as for mma.
template <typename T, bool TransposeB, int Count>
DEVICE void wgmma(float (&d)[Count][4], const Chunk& a, uint64_t b, bool adds) {
  static_assert(Count == 8 || Count == 16);
#define INPUTS WORDS("r", a), "l"(b), "r"(int{adds}), "n"(int{TransposeB})
#define NARROW(type)                                                                           \
  if constexpr (Count == 8)                                                                    \
    asm volatile(                                                                              \
        WGMMA("64", type, "%37", "{" FIRST_32 "}, {%32, %33, %34, %35}, %36, add, 1, 1, %38")  \
        : SLAB(d)                                                                              \
        : INPUTS                                                                               \
        : "memory");                                                                           \
  else                                                                                         \
    asm volatile(                                                                              \
        WGMMA("128", type, "%69", "{" FIRST_64 "}, {%64, %65, %66, %67}, %68, add, 1, 1, %70") \
        : SLAB(d), SLAB(d + 8)                                                                 \
        : INPUTS                                                                               \
        : "memory")
  if constexpr (T::type == Type::f16) {
    NARROW("f16");
  } else {
    NARROW("bf16");
  }
#undef NARROW
#undef INPUTS
}

#undef WGMMA
#undef FIRST_128
#undef FIRST_64
#undef NEXT_64
#undef NEXT_32
#undef FIRST_32
#undef SLAB
#undef SUMS
#undef WORDS

}  // namespace cubinet::reference
