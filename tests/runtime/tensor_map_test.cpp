// Tensor maps: what reaches the driver, in which context, and what its refusals become.
#include "tensor_map.h"

#include <cstring>
#include <cubinet/cubinet.hpp>

#include "fixture.h"

namespace cubinet::test {
namespace {

static_assert(sizeof(TensorMap) == sizeof(CUtensorMap) && alignof(TensorMap) == 128);
static_assert(std::is_trivially_copyable_v<TensorMap>);

alignas(32) const char memory[64] = {};

sim::TensorMap decoded(const TensorMap& map) {
  sim::TensorMap plain{};
  std::memcpy(&plain, &map, sizeof plain);
  return plain;
}

class TensorMaps : public Runtime {
 protected:
  TensorMaps() { boot_gpus({90}); }
};

TEST_F(TensorMaps, EverySettingReachesTheDriver) {
  const Bundle ops(ops_cubinet);
  const sim::TensorMap seen = decoded(ops.tensor_map(TiledTensor(CUBINET_ELEMENT_F16, memory)
                                                         .extents({100, 30, 2})
                                                         .strides({416, 208})
                                                         .box({64, 16, 1})
                                                         .element_strides({1, 2, 1})
                                                         .interleave(16)
                                                         .swizzle(128)
                                                         .l2_promotion(256)
                                                         .fill(CUBINET_FILL_NAN)));
  EXPECT_EQ(seen.magic, sim::TensorMap::valid);
  EXPECT_EQ(seen.address, memory);
  EXPECT_EQ(seen.element, CU_TENSOR_MAP_DATA_TYPE_FLOAT16);
  EXPECT_THAT(seen.extents, ElementsAre(100, 30, 2, 0, 0));
  EXPECT_THAT(seen.strides, ElementsAre(416, 208, 0, 0));
  EXPECT_THAT(seen.box, ElementsAre(64, 16, 1, 0, 0));
  EXPECT_THAT(seen.element_strides, ElementsAre(1, 2, 1, 0, 0));
  EXPECT_EQ(seen.interleave_bytes, 16);
  EXPECT_EQ(seen.swizzle_bytes, 128);
  EXPECT_EQ(seen.l2_promotion_bytes, 256);
  EXPECT_TRUE(seen.fills_with_nan);
  EXPECT_THAT(sim::loads(), IsEmpty());
}

}  // namespace
}  // namespace cubinet::test
