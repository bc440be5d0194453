#pragma once

template <class T>
__global__ void fill(T* out) {
#if __CUDA_ARCH__ < 900
  *out = sizeof(T);
#else
  *out = 0;
#endif
}
template <class T>
void launch(T* out) {
  fill<<<1, 1>>>(out);
}
