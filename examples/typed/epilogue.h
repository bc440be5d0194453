// Shared by the kernels and the host.
#pragma once

struct Epilogue {
  float alpha = 1;
  bool clamp_at_zero = false;
};
