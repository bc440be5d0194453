// The instructions that an emulated thread can run, each as the PTX ISA describes it.
#pragma once

#include "common/types.cuh"

namespace cubinet::emulator {

using reference::Chunk;
using reference::Coordinates;
using reference::Phase;
using reference::Shared;
using reference::Type;
using std::uint32_t;
using std::uint64_t;

struct Index {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
};

// As a default argument, the place of the call.
struct Site {
  explicit Site(const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : file(in), line(at) {}
  const char* file;
  int line;
};

extern Index thread_index;
extern Index block_index;
extern Index grid_size;

// A descriptor has 18 bits for an address, which leaves 224 KiB of dynamic shared memory.
constexpr Shared static_base = 1024;
constexpr Shared dynamic_base = 32 * 1024;

void sync_block(Site site);
void sync_warp(Site site);
float shuffle_xor(float value, int lanes);
int uniform(int value);
bool elect();

// These check alignment, and the bounds of shared memory. AddressSanitizer checks the rest.
void read_global(void* to, const void* from, int bytes);
void write_global(void* to, const Chunk& chunk);
void read_shared(void* to, Shared from, int bytes);
void write_shared(Shared to, const void* from, int bytes);
Shared claim_static_shared(unsigned bytes);

void copy_async(Shared to, const void* from, int bytes);
void commit_copies();
void wait_for_copies(int pending, Site site);

void init_barrier(Shared barrier, int arrivals);
void arrive_as_warp(Shared barrier, Site site);
void arrive_expecting(Shared barrier, int bytes, Site site);
void wait_for_phase(Phase phase, Site site);
// `map` is what the simulated driver made.
void copy_box(Shared to, const void* map, Coordinates first, Shared barrier);

Chunk load_matrices(Shared row, bool transposed);
// `b_words` is one for Turing's 16x8x8, and otherwise two. A has twice as many.
void mma(Type type, float* d, const uint32_t* a, const uint32_t* b, int b_words);

struct Descriptor {
  uint64_t bits = 0;
  bool transposed = false;
};

// Where wgmma finds an element of row or column `outer`.
Shared address_in(Descriptor descriptor, Type type, int outer, int k);

// 64 by `columns`, over 32 bytes of K.
struct Wgmma {
  Type type;
  int columns;
  float* sums;
  const Chunk* a_in_registers;  // if null, `a` describes it
  Descriptor a;
  Descriptor b;
  bool adds = true;  // to the sums; otherwise it replaces them
};

void release_registers(unsigned count);
void claim_registers(unsigned count, Site site);

void fence_async_proxy(Site site);
void fence_wgmma(Site site);
void wgmma(const Wgmma& instruction);
void commit_wgmma();
void wait_for_wgmma(int pending, Site site);

}  // namespace cubinet::emulator
