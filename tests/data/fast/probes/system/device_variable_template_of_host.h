#pragma once

template <class T>
__device__ T limit =
#if __CUDA_ARCH__ < 900
    1;
#else
    2;
#endif
