extern "C" __global__ void everywhere() {}

#if __CUDA_ARCH__ == 800
extern "C" __global__ void only_in_sm_80() {}
#elif __CUDA_ARCH__ >= 900
extern "C" __global__ void __cluster_dims__(2, 1, 1) paired() {}
#endif
