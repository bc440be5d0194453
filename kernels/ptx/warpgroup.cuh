// The inline PTX of what a warpgroup does together on sm_90a: wgmma, and trading registers.
#pragma once

#include "ptx/primitives.cuh"

namespace cubinet::reference {

// Each thread keeps `Count` registers, and the rest go to the block's pool.
template <int Count>
DEVICE void release_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

// Waits until the pool can bring each thread up to `Count`.
template <int Count>
DEVICE void claim_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

// Shows this thread's writes of shared memory to wgmma and TMA, which use the async proxy.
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

// The sums `d` of so many columns, as operands and as text.
#define SLAB(s)                                                                       \
  SUMS((s)[0]), SUMS((s)[1]), SUMS((s)[2]), SUMS((s)[3]), SUMS((s)[4]), SUMS((s)[5]), \
      SUMS((s)[6]), SUMS((s)[7])
#define SUMS_64 SLAB(d)
#define SUMS_128 SUMS_64, SLAB(d + 8)
#define SUMS_256 SUMS_128, SLAB(d + 16), SLAB(d + 24)
#define TEXT_64                                                            \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define TEXT_128                                                                       \
  TEXT_64                                                                              \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define TEXT_256                                                                   \
  TEXT_128                                                                         \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, "            \
  "%77, %78, %79, %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, "              \
  "%90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, "           \
  "%103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, " \
  "%116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"

// `adds` is the operand that says whether the sums are added to or replaced.
#define WGMMA(columns, kind, adds, operands, ...)                                    \
  asm volatile("{ .reg .pred add; setp.ne.b32 add, " adds                            \
               ", 0; "                                                               \
               "wgmma.mma_async.sync.aligned.m64n" #columns kind " {" TEXT_##columns \
               "}, " operands "; }"                                                  \
               : SUMS_##columns                                                      \
               : __VA_ARGS__                                                         \
               : "memory")

#define WGMMA_16_BITS(columns, ...)                                                   \
  if constexpr (T::type == Type::f16) WGMMA(columns, "k16.f32.f16.f16", __VA_ARGS__); \
  if constexpr (T::type == Type::bf16) WGMMA(columns, "k16.f32.bf16.bf16", __VA_ARGS__)

// 64 rows by as many columns as `sums` holds, over 32 bytes of K, from two descriptors. An operand
// that is not K-major is "transposed".
template <typename T, bool TransposeA, bool TransposeB, typename Sums>
DEVICE void wgmma(Sums& sums, uint64_t a, uint64_t b, bool adds) {
  constexpr int columns = sizeof(Sums) / sizeof(Slab) * 64;
  auto* d = reinterpret_cast<float (*)[4]>(sums);
#define INPUTS "l"(a), "l"(b), "r"(int{adds}), "n"(int{TransposeA}), "n"(int{TransposeB})
  if constexpr (T::type == Type::e4m3) {
    static_assert(columns == 128 && !TransposeA && !TransposeB);
    WGMMA(128, "k32.f32.e4m3.e4m3", "%66", "%64, %65, add, 1, 1", "l"(a), "l"(b), "r"(int{adds}));
  } else if constexpr (columns == 64) {
    WGMMA_16_BITS(64, "%34", "%32, %33, add, 1, 1, %35, %36", INPUTS);
  } else if constexpr (columns == 128) {
    WGMMA_16_BITS(128, "%66", "%64, %65, add, 1, 1, %67, %68", INPUTS);
  } else {
    static_assert(columns == 256);
    WGMMA_16_BITS(256, "%130", "%128, %129, add, 1, 1, %131, %132", INPUTS);
  }
#undef INPUTS
}

// 64x64x16 or 64x128x16, with A in registers as for mma.
template <typename T, bool TransposeB, int Count>
DEVICE void wgmma(float (&d)[Count][4], const Chunk& a, uint64_t b, bool adds) {
#define INPUTS WORDS("r", a), "l"(b), "r"(int{adds}), "n"(int{TransposeB})
  if constexpr (Count == 8) {
    WGMMA_16_BITS(64, "%37", "{%32, %33, %34, %35}, %36, add, 1, 1, %38", INPUTS);
  } else {
    static_assert(Count == 16);
    WGMMA_16_BITS(128, "%69", "{%64, %65, %66, %67}, %68, add, 1, 1, %70", INPUTS);
  }
#undef INPUTS
}

#undef WGMMA_16_BITS
#undef WGMMA
#undef TEXT_256
#undef TEXT_128
#undef TEXT_64
#undef SUMS_256
#undef SUMS_128
#undef SUMS_64
#undef SLAB

}  // namespace cubinet::reference
