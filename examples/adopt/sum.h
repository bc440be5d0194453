#pragma once

// Each adds the numbers from 1 to `count` on the current GPU, and throws if CUDA fails.
unsigned sum_anywhere(unsigned count);
unsigned sum_on_hopper(unsigned count);
