#pragma once

#define WIDTH 1
_Pragma("push_macro(\"WIDTH\")")
#undef WIDTH
#define WIDTH 2
#if __CUDA_ARCH__ < 900
    _Pragma("pop_macro(\"WIDTH\")")
#endif
#include <width_of_macro.h>
