#pragma once

#if __CUDA_ARCH__ < 900
constexpr int skipped = __COUNTER__;
#endif
constexpr int here(int line = __builtin_LINE()) { return line; }
