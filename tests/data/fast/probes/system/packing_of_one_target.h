#pragma once

#if __CUDA_ARCH__ < 900
#pragma pack(push, 1)
#endif
struct Unused {
  char c;
};
struct Packet {
  char c;
  int v;
};
#if __CUDA_ARCH__ < 900
#pragma pack(pop)
#endif
