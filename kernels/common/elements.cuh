// Moves elements between global memory and floats, with the type chosen at run time.
//
// Eight at a time: whole, aligned groups take 16-byte accesses, and any other a short loop. That
// is all the handling that edges and odd alignment need, outside the tensor cores' operands.
#pragma once

#include <cmath>

#include "ptx/primitives.cuh"

namespace cubinet::reference {

DEVICE int smaller(int a, int b) { return a < b ? a : b; }
DEVICE int larger(int a, int b) { return a > b ? a : b; }
DEVICE int tiles_over(int extent, int tile) { return (extent + (tile - 1U)) / tile; }

DEVICE const char* element_at(const void* data, Type type, int64_t index) {
  return static_cast<const char*>(data) + index * size_of(type);
}
DEVICE char* element_at(void* data, Type type, int64_t index) {
  return static_cast<char*>(data) + index * size_of(type);
}

DEVICE uint32_t round_to_bf16(float value) {
  const uint32_t bits = as_bits(value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// For f16 and bf16.
DEVICE uint32_t pack(Type type, float low, float high) {
  if (type == Type::f16) return pack_f16(low, high);
  if constexpr (arch >= 80) return pack_bf16_natively(low, high);
  return round_to_bf16(low) | round_to_bf16(high) << 16;
}

DEVICE float from_16_bits(Type type, uint32_t bits) {
  return type == Type::f16 ? from_f16(bits) : as_float(bits << 16);
}

// Its fields fit those of an f16, whose bias is greater by eight.
DEVICE float from_e4m3(uint32_t bits) {
  return (bits & 0x7f) == 0x7f ? NAN : from_f16((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256;
}

DEVICE float load_one(const char* from, Type type) {
  if (size_of(type) == 4) return *reinterpret_cast<const float*>(from);
  if (size_of(type) == 1) return from_e4m3(*reinterpret_cast<const unsigned char*>(from));
  return from_16_bits(type, *reinterpret_cast<const unsigned short*>(from));
}

DEVICE bool is_whole_and_aligned(const void* address, int count) {
  return count >= 8 && reinterpret_cast<uint64_t>(address) % 16 == 0;
}

struct Eight {
  float value[8];

  DEVICE Chunk half(int which) const {
    const float* from = value + 4 * which;
    return {as_bits(from[0]), as_bits(from[1]), as_bits(from[2]), as_bits(from[3])};
  }

  DEVICE void set_half(int which, Chunk chunk) {
#pragma unroll
    for (int i = 0; i < 4; ++i) value[4 * which + i] = as_float(chunk.word[i]);
  }

  DEVICE void scale(float factor) {
#pragma unroll
    for (float& x : value) x *= factor;
  }

  DEVICE void add(float factor, const Eight& terms) {
#pragma unroll
    for (int i = 0; i < 8; ++i) value[i] += factor * terms.value[i];
  }

  // Lets a loop reach every value without indexing, which would move them out of registers.
  DEVICE void shift_in(float last) {
#pragma unroll
    for (int i = 0; i < 7; ++i) value[i] = value[i + 1];
    value[7] = last;
  }
};

DEVICE Eight load_shared_eight(Shared low, Shared high) {
  Eight eight;
  eight.set_half(0, load_shared(low));
  eight.set_half(1, load_shared(high));
  return eight;
}

// A load that may still be under way: nothing depends on its data until `widen`.
struct Fetched {
  Eight raw;
  bool is_packed;

  DEVICE Eight widen(Type type) const {
    if (!is_packed) return raw;
    Eight eight;
#pragma unroll
    for (int i = 0; i < 8; ++i)
      eight.value[i] = from_16_bits(type, as_bits(raw.value[i / 2]) >> (i % 2 * 16));
    return eight;
  }
};

// Reads the first `count`, which may be any number, and gives zeros for the rest.
DEVICE Fetched fetch_eight(const char* from, Type type, int count) {
  Fetched fetched{};
  if (is_whole_and_aligned(from, count) && type != Type::e4m3) {
    fetched.is_packed = size_of(type) == 2;
    fetched.raw.set_half(0, load_global(from));
    if (!fetched.is_packed) fetched.raw.set_half(1, load_global(from + 16));
  } else if (count > 0) {
#pragma unroll 1
    for (int i = 0; i < 8; ++i)
      fetched.raw.shift_in(i < count ? load_one(element_at(from, type, i), type) : 0);
  }
  return fetched;
}

DEVICE Eight load_eight(const char* from, Type type, int count) {
  return fetch_eight(from, type, count).widen(type);
}

DEVICE void store_eight(char* to, Type type, int count, Eight eight) {
  if (!is_whole_and_aligned(to, count)) {
#pragma unroll 1
    for (int i = 0; i < smaller(count, 8); ++i) {
      if (type == Type::f32)
        reinterpret_cast<float*>(to)[i] = eight.value[0];
      else
        reinterpret_cast<unsigned short*>(to)[i] = pack(type, eight.value[0], 0);
      eight.shift_in(0);
    }
  } else if (type == Type::f32) {
    store_global(to, eight.half(0));
    store_global(to + 16, eight.half(1));
  } else {
    Chunk packed;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      packed.word[i] = pack(type, eight.value[2 * i], eight.value[2 * i + 1]);
    store_global(to, packed);
  }
}

}  // namespace cubinet::reference
