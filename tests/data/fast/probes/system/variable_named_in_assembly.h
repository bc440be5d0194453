#pragma once

__device__ int lookup_table[4] = {1, 2, 3, 4};
