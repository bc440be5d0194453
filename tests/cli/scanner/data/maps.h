#pragma once

#include <cuda.h>

struct Shared {
  char tag;
  CUtensorMap map;
};
