// What the loader's tests cannot ask of cuTensorMapEncodeTiled, since the loader never does it.
#include "tensor_map.h"

#include <cstring>

#include "fixture.h"

namespace cubinet::sim {
namespace {

class TensorMapEncoding : public Simulator {
 protected:
  CUresult encode(std::size_t offset = 0) {
    const cuuint64_t extents[6] = {64, 8, 1, 1, 1, 1};
    const cuuint64_t strides[5] = {128};
    const cuuint32_t box[6] = {16, 8, 1, 1, 1, 1};
    return cuTensorMapEncodeTiled(
        reinterpret_cast<CUtensorMap*>(bytes + offset), CU_TENSOR_MAP_DATA_TYPE_FLOAT32, rank,
        bytes, extents, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
        CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }

  alignas(128) char bytes[256] = {};
  cuuint32_t rank = 2;
  cuuint32_t steps[6] = {1, 1, 1, 1, 1, 1};
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_64B;
};

TEST_F(TensorMapEncoding, NeedsACurrentContextOnHopperOrLater) {
  play(gpu(89));
  EXPECT_EQ(encode(), CUDA_ERROR_NOT_SUPPORTED);
  play(gpu(90));
  ASSERT_OK(encode());
  TensorMap map{};
  std::memcpy(&map, bytes, sizeof map);
  EXPECT_EQ(map.element_bytes, 4);
  ASSERT_OK(cuCtxSetCurrent(nullptr));
  EXPECT_EQ(encode(), CUDA_ERROR_INVALID_CONTEXT);
}

TEST_F(TensorMapEncoding, RefusesAMisalignedMapASixthDimensionAndAStepOfZero) {
  play(gpu(90));
  EXPECT_OK(encode(64));
  EXPECT_EQ(encode(32), CUDA_ERROR_INVALID_VALUE);
  rank = 6;
  EXPECT_EQ(encode(), CUDA_ERROR_INVALID_VALUE);
  rank = 5;
  EXPECT_OK(encode());
  steps[4] = 0;
  EXPECT_EQ(encode(), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(TensorMapEncoding, OnlyBlackwellSwizzlesLargerAtoms) {
  swizzle = CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B;
  play(gpu(90));
  EXPECT_EQ(encode(), CUDA_ERROR_INVALID_VALUE);
  play(gpu(100));
  EXPECT_OK(encode());
}

}  // namespace
}  // namespace cubinet::sim
