// Tensor maps: what reaches the driver, in which context, and what its refusals become.
#include "tensor_map.h"

#include <cstring>
#include <cubinet/cubinet.hpp>
#include <thread>

#include "fixture.h"

namespace cubinet::test {
namespace {

static_assert(sizeof(TensorMap) == sizeof(CUtensorMap) && alignof(TensorMap) == 128);
static_assert(std::is_trivially_copyable_v<TensorMap>);

static_assert(+CUBINET_ELEMENT_F16 == CU_TENSOR_MAP_DATA_TYPE_FLOAT16);
static_assert(+CUBINET_ELEMENT_BF16 == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16);
static_assert(+CUBINET_ELEMENT_TF32_FTZ == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ);

alignas(32) const char memory[64] = {};

sim::TensorMap decoded(const TensorMap& map) {
  sim::TensorMap plain{};
  std::memcpy(&plain, &map, sizeof plain);
  return plain;
}

class TensorMaps : public Runtime {
 protected:
  TensorMaps() { boot_gpus({90}); }

  static TiledTensor matrix(cubinet_element element = CUBINET_ELEMENT_F16,
                            const void* address = memory) {
    return TiledTensor(element, address).extents({128, 100}).strides({256}).box({64, 8});
  }
  static TiledTensor volume() {
    return matrix().extents({128, 100, 2}).strides({256, 32}).box({64, 8, 1});
  }

  cubinet_status make(const TiledTensor& tensor, CUstream stream = nullptr) {
    return cubinet_bundle_tensor_map(bundle, stream, tensor.get(), &map);
  }

  template <typename... Parts>
  static auto is_refused(const Parts&... parts) {
    return FailsWith(CUBINET_ERROR_INVALID_ARGUMENT, says(parts...));
  }

  TensorMap map{};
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

TEST_F(TensorMaps, ZeroIsTheDefaultOfEachSettingButAStrideOfZeroIsKept) {
  ASSERT_THAT(make(matrix().strides({0})), Succeeds());
  const sim::TensorMap seen = decoded(map);
  EXPECT_EQ(seen.strides[0], 0);
  EXPECT_THAT(seen.element_strides, ElementsAre(1, 1, 0, 0, 0));
  EXPECT_EQ(seen.swizzle_bytes + seen.interleave_bytes + seen.l2_promotion_bytes, 0);
  EXPECT_FALSE(seen.fills_with_nan);
}

TEST_F(TensorMaps, TakesAnyIntegersAndTheDriversOwnEnums) {
  const size_t columns = 128;
  const unsigned short rows = 100;
  ASSERT_EQ(make(matrix()
                     .extents({columns, rows})
                     .strides({columns * sizeof(short)})
                     .swizzle(CU_TENSOR_MAP_SWIZZLE_128B)
                     .l2_promotion(size_t{64})),
            CUBINET_OK);
  EXPECT_THAT(decoded(map).extents, ElementsAre(128, 100, 0, 0, 0));
  EXPECT_EQ(decoded(map).strides[0], 256);
  EXPECT_EQ(decoded(map).swizzle_bytes, 128);
  EXPECT_EQ(decoded(map).l2_promotion_bytes, 64);
}

TEST_F(TensorMaps, CanBeWrittenToMemoryThatIsOnlyAlignedAsMallocsIs) {
  alignas(128) char bytes[16 + sizeof map];
  auto* place = reinterpret_cast<cubinet_tensor_map*>(bytes + 16);
  ASSERT_EQ(cubinet_bundle_tensor_map(bundle, nullptr, matrix().get(), place), CUBINET_OK);
  std::memcpy(map.opaque, bytes + 16, sizeof map);
  EXPECT_EQ(decoded(map).address, memory);
}

TEST_F(TensorMaps, ConvertsToTheRealType) {
  ASSERT_THAT(make(matrix()), Succeeds());
  CUtensorMap real{};
  real = map;
  EXPECT_THAT(real.opaque, testing::ElementsAreArray(map.opaque));
}

TEST_F(TensorMaps, TheStreamDecidesTheGpuAndTheCurrentContextStays) {
  boot_gpus({80, 90});
  CUstream hopper = stream_on(1);
  CUcontext ampere = use_device(0);
  EXPECT_THAT(make(matrix(), hopper), Succeeds());
  EXPECT_THAT(make(matrix().box({0, 1}), hopper), is_refused("`box[0]` is 0"));
  CUcontext current = nullptr;
  cuCtxGetCurrent(&current);
  EXPECT_EQ(current, ampere);
  EXPECT_THAT(make(matrix()), FailsWith(CUBINET_ERROR_NOT_SUPPORTED,
                                        says("GPU 0 (Model 80, sm_80) is older than sm_90")));
}

TEST_F(TensorMaps, AThreadNeedsNoContextOfItsOwn) {
  for (CUstream stream : {CUstream{}, stream_on(0)})
    std::thread([&] { EXPECT_THAT(make(matrix(), stream), Succeeds()); }).join();
}

TEST_F(TensorMaps, ADriverWithoutThemStillLaunches) {
  sim::fail_calls("cuTensorMapEncodeTiled", CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER);
  EXPECT_THAT(make(matrix()),
              FailsWith(CUBINET_ERROR_NOT_SUPPORTED, says("lacks cuTensorMapEncodeTiled")));
  EXPECT_THAT(launch_count(), Succeeds());
}

TEST_F(TensorMaps, AnotherErrorOfTheDriversIsNotBlamedOnTheTensor) {
  sim::fail_calls("cuTensorMapEncodeTiled", CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_THAT(make(matrix()), FailsWith(CUBINET_ERROR_DRIVER, says("an earlier kernel faulted")));
}

TEST_F(TensorMaps, ARefusalNamesTheAddressOrTheStride) {
  EXPECT_THAT(make(matrix(CUBINET_ELEMENT_F16, nullptr)), is_refused("`address` is 0"));
  EXPECT_THAT(make(matrix(CUBINET_ELEMENT_F16, memory + 18)),
              is_refused("misalignment of `address` is 2", "to 16 bytes"));
  EXPECT_THAT(make(volume().strides({256, 200})), is_refused("`strides[1]` is 200", "to 16 bytes"));
  EXPECT_THAT(make(matrix().strides({-256})), is_refused("`strides[0]` is -256", "2^40"));
  EXPECT_THAT(make(matrix().strides({int64_t{1} << 40})), is_refused("2^40"));
  EXPECT_THAT(make(volume().strides({272, 32}).interleave(32).swizzle(32)),
              is_refused("`strides[0]` is 272", "to 32 bytes"));
  EXPECT_EQ(cubinet_last_driver_error(), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(TensorMaps, ARefusalNamesTheDimension) {
  EXPECT_THAT(make(matrix().extents({128, 0})), is_refused("`extents[1]` is 0", "1 to 2^31"));
  EXPECT_THAT(make(matrix().box({64, 257})), is_refused("`box[1]` is 257", "1 to 256"));
  EXPECT_THAT(make(matrix().box({64, (int64_t{1} << 32) + 8})), is_refused("is 4294967304"));
  EXPECT_THAT(make(matrix().element_strides({1, 9})), is_refused("`element_strides[1]` is 9"));
  EXPECT_THAT(make(matrix().element_strides({1, -1})), is_refused("`element_strides[1]` is -1"));
  for (const uint32_t rank : {0, 6}) {
    cubinet_tiled_tensor tensor = *matrix().get();
    tensor.rank = rank;
    EXPECT_THAT(cubinet_bundle_tensor_map(bundle, nullptr, &tensor, &map),
                is_refused("`rank` is " + std::to_string(rank), "1 to 5"));
  }
}

TEST_F(TensorMaps, ARefusalNamesSettingsThatDoNotGoTogether) {
  EXPECT_THAT(make(matrix().box({4, 8})), is_refused("`box[0]` in bytes is 8", "multiple of 16"));
  EXPECT_THAT(make(matrix().swizzle(64)), is_refused("in bytes is 128", "wider than the swizzle"));
  EXPECT_THAT(make(matrix(CUBINET_ELEMENT_F32).box({256, 256})),
              is_refused("size in bytes is 262144", "shared memory"));
  EXPECT_THAT(make(matrix().interleave(16)), is_refused("`rank` is 2", "no interleave"));
  EXPECT_THAT(make(volume().interleave(32).swizzle(64)), is_refused("is 64", "give 32"));
  EXPECT_THAT(make(matrix(CUBINET_ELEMENT_I32).fill(CUBINET_FILL_NAN)), is_refused("has no NaN"));
}

TEST_F(TensorMaps, PackedTypesHaveRulesOfTheirOwn) {
  boot_gpus({100});
  const auto padded = [] { return matrix(CUBINET_ELEMENT_16U6_ALIGN16B).box({128, 8}); };
  EXPECT_THAT(make(padded()), Succeeds());
  EXPECT_THAT(make(padded().box({64, 8})), is_refused("`box[0]` is 64", "give 128"));
  EXPECT_THAT(make(padded().strides({112})), is_refused("to 32 bytes"));
  EXPECT_THAT(make(padded().extents({192, 8})), is_refused("`extents[0]` is 192"));
  EXPECT_THAT(make(padded().fill(CUBINET_FILL_NAN)), is_refused("has no NaN"));
  EXPECT_THAT(make(matrix(CUBINET_ELEMENT_16U4_ALIGN8B).extents({65, 8})),
              is_refused("`extents[0]` is 65"));
}

TEST_F(TensorMaps, ValuesThatAreNewerThanTheLibraryAreTheDriversToJudge) {
  // Each box would be wrong for some of the values that are known.
  for (const TiledTensor& tensor :
       {matrix(static_cast<cubinet_element>(16)).box({1, 8}).fill(CUBINET_FILL_NAN),
        matrix().box({256, 8}).swizzle(static_cast<cubinet_swizzle>(7)),
        volume().interleave(static_cast<cubinet_interleave>(3)),
        matrix().l2_promotion(static_cast<cubinet_l2_promotion>(4))}) {
    const uint64_t calls = sim::calls("cuTensorMapEncodeTiled");
    EXPECT_THAT(make(tensor), is_refused("the driver refuses it for GPU 0 (Model 90, sm_90)"));
    EXPECT_EQ(sim::calls("cuTensorMapEncodeTiled"), calls + 1);
  }
}

TEST_F(TensorMaps, AnExtentThatOnlySomeDriversTakeIsTheDriversToJudge) {
  const TiledTensor longest = matrix().extents({128, int64_t{1} << 32});
  EXPECT_THAT(make(longest), Succeeds());
  boot_gpus({90}, 13050);
  EXPECT_THAT(make(longest), is_refused("`extents[1]` is 4294967296"));
}

TEST_F(TensorMaps, Bit85IsClearedOnlyOnBlackwellAndOnlyUnder128KiB) {
  const auto is_marked_large = [&](int sm, const TiledTensor& tensor) {
    boot_gpus({sm}, 13020);
    EXPECT_THAT(make(tensor), Succeeds());
    return decoded(map).flags == sim::TensorMap::large;
  };
  EXPECT_FALSE(is_marked_large(100, matrix().extents({127, 512})));
  EXPECT_TRUE(is_marked_large(100, matrix().extents({128, 512})));
  EXPECT_FALSE(is_marked_large(121, matrix().extents({128, 1 << 30}).strides({0})));
  EXPECT_TRUE(is_marked_large(121, matrix().extents({128, (1 << 30) + 1}).strides({1L << 34})));
  EXPECT_TRUE(is_marked_large(90, matrix()));
  EXPECT_TRUE(is_marked_large(130, matrix()));
}

TEST_F(TensorMaps, TheWrapperRefusesWhatTheStructCannotSay) {
  const auto throws = [](const char* words) {
    return testing::ThrowsMessage<std::invalid_argument>(HasSubstr(words));
  };
  EXPECT_THAT([] { matrix().strides({}).get(); }, throws("one fewer than its extents"));
  EXPECT_THAT([] { matrix().box({64}).get(); }, throws("a size for each extent"));
  EXPECT_THAT([] { matrix().element_strides({1}).get(); }, throws("as many as its extents"));
  EXPECT_THAT([] { matrix().extents({1, 1, 1, 1, 1, 1}); }, throws("rank is at most 5"));
  EXPECT_THAT([] { matrix().swizzle(3); }, throws("0, 32, 64 or 128"));
}

}  // namespace
}  // namespace cubinet::test
