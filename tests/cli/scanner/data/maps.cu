#include "maps.h"

struct Operands {
  char tag;
  CUtensorMap maps[2];
};

extern "C" __global__ void first(const __grid_constant__ CUtensorMap map, char last) {}
extern "C" __global__ void second(char first, CUtensorMap map) {}
extern "C" __global__ void copied(char first, const __grid_constant__ Operands operands) {}
extern "C" __global__ void shared(char first, const __grid_constant__ Shared operand) {}
extern "C" __global__ void pointed(const CUtensorMap* in, CUtensorMap* out) {}

__global__ void overloaded(const CUtensorMap* maps) {}
__global__ void overloaded(const void* bytes) {}

__global__ void either(CUtensorMap map) {}
__global__ void either(Unnamed sizes) {}
