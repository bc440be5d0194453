#pragma once

#include <cuda.h>

// The header cannot declare it, and so takes any type with its layout.
typedef struct {
  int rows;
} Unnamed;

struct Shared {
  char tag;
  CUtensorMap map;
};
