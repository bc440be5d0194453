#pragma once

namespace lib {
struct Item {};
using Signature = long(Item);
extern __device__ Signature weight;
}  // namespace lib
