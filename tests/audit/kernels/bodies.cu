// Each kernel's name starts with what the auditor must make of it; `fine` is anything but a stub.
#include <cassert>
#include <cstdio>

static __device__ __noinline__ void give_up(const char* file, int line) {
  printf("%s:%d: no code for this GPU\n", file, line);
  __trap();
}

__device__ void add_one(int* p) { ++*p; }
__device__ void add_two(int* p) { *p += 2; }
__device__ void (*adders[])(int*) = {add_one, add_two};

extern "C" {
__global__ void empty_body(int*) {}
__global__ void prints_only(int*) { printf("not built for this GPU\n"); }
__global__ void traps_at_once(int*) { __trap(); }
__global__ void traps_by_breakpoint(int*) { asm volatile("brkpt;"); }
__global__ void traps_in_a_helper(int*) { give_up(__FILE__, __LINE__); }
__global__ void traps_after_a_store(int* p) {
  *p = 0;
  __trap();
}
__global__ void traps_after_one_thread_prints(int* p) {
  if (threadIdx.x == 0) printf("no code for %d\n", *p);
  __trap();
}
__global__ void asserts_at_once(int*) { assert(false); }
__global__ void asserts_after_printing(int* p) {
  printf("%d\n", p[threadIdx.x]);
  assert(false);
}
__global__ void fine_store(int* p) { p[threadIdx.x] = 1; }
__global__ void fine_conditional_trap(int* p) {
  if (*p != 0) __trap();
}
__global__ void fine_conditional_assert(int* p) { assert(*p == 0); }
__global__ void fine_assert_then_indirect_call(int* p) {
  assert(p != nullptr);
  adders[*p](p);
}
__global__ void fine_wait(int* p) {
  while (*static_cast<volatile int*>(p) == 0) {
  }
}
}
