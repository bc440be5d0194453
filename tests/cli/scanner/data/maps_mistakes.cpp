// With the cuda.h of any toolkit. Each line marked `refused` must be named by an error, and no
// other.
#include <cuda.h>

#include "ops.cubinet.hpp"

struct alignas(128) Lookalike {
  uint64_t opaque[16];
};
struct Derived : CUtensorMap {};
struct Handle {
  operator CUtensorMap() const;
  operator CUtensorMap*() const;
};

void call(const cubinet::Launch& one, cubinet::TensorMap& ours, const cubinet::TensorMap& constant,
          const cubinet_tensor_map& from_c, CUtensorMap& real, ops::Operands& operands,
          const cubinet::TiledTensor& tensor, Lookalike& lookalike, void* bytes) {
  ops::first(one, real, 1);
  ops::first(one, from_c, 1);
  ops::first(one, {}, 1);
  ops::first(one, Derived{}, 1);
  ops::first(one, Handle{}, 1);
  ops::first(one, operands.maps[0], 1);
  ops::pointed(one, &real, &ours);
  ops::pointed(one, &from_c, nullptr);
  ops::pointed(one, NULL, {});
  ops::pointed(one, Handle{}, Handle{});
  ops::copies::CUtensorMap_st& member = operands.maps[0];
  std::memcpy(&member, &real, sizeof member.opaque);
  ops::first(one, lookalike, 1);         // refused
  ops::first(one, tensor, 1);            // refused
  ops::first(one, &ours, 1);             // refused
  ops::first(one, 0, 1);                 // refused
  ops::pointed(one, ours, &ours);        // refused
  ops::pointed(one, &ours, &constant);   // refused
  ops::pointed(one, &lookalike, &ours);  // refused
  ops::pointed(one, bytes, &ours);       // refused
  member = lookalike;                    // refused
}
