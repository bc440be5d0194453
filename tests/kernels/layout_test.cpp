// CuTe as an oracle. The numerical tests show that kernels and emulator agree; these show that
// what they agree on is what NVIDIA's own library holds to be true of the hardware.
#include <gtest/gtest.h>

#include <cute/tensor.hpp>
// These need the header above.
#include <cute/atom/copy_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm80.hpp>
#include <cute/atom/mma_traits_sm89.hpp>
#include <cute/atom/mma_traits_sm90_gmma.hpp>

#include "emulator.h"
#include "panel_map.h"
#undef __global__
#undef __launch_bounds__
#include "common/descriptors.cuh"
#include "common/pipeline.cuh"

namespace cubinet::reference {
namespace {

namespace gmma = cute::SM90::GMMA;
using cute::Int;
using cute::Shape;

void run_threads(unsigned threads, const std::function<void(int)>& body) {
  const emulator::Report report =
      emulator::run({{}, threads, 64 * 1024}, {}, [&] { body(static_cast<int>(threadIdx.x)); });
  EXPECT_EQ(report.fault, "");
}

// Small integers, exact in every format, with no pattern that a permutation would keep.
float value_at(int operand, int outer, int k) {
  uint32_t hash = (operand * 1000003U + outer * 1009U + k) * 2654435761U;
  hash = (hash ^ hash >> 15) * 2246822519U;
  return static_cast<float>(hash >> 28) - 8;
}

float product_at(int row, int column, int depth) {
  float sum = 0;
  for (int k = 0; k < depth; ++k) sum += value_at(0, row, k) * value_at(1, column, k);
  return sum;
}

// CuTe's layouts take a thread and a value to a column-major index.
template <typename Layout>
Chunk fragment(Type type, int operand, int extent, int lane) {
  Chunk chunk{};
  const int bits = 8 * size_of(type);
  for (int i = 0; i < cute::size<1>(Layout{}); ++i) {
    const int index = Layout{}(lane, i);
    chunk.word[i * bits / 32] |=
        emulator::encode(type, value_at(operand, index % extent, index / extent)) << i * bits % 32;
  }
  return chunk;
}

template <typename T, typename Instruction>
void check_mma() {
  using Traits = cute::MMA_Traits<Instruction>;
  constexpr int depth = cute::size<2>(typename Traits::Shape_MNK{});
  run_threads(32, [](int lane) {
    const Chunk a = fragment<typename Traits::ALayout>(T::type, 0, 16, lane);
    const Chunk b = fragment<typename Traits::BLayout>(T::type, 1, 8, lane);
    float d[4] = {};
    if (depth * T::size == 16)
      mma_k8(d, a.word[0], a.word[1], b.word[0]);
    else
      mma<T>(d, a, b.word[0], b.word[1]);
    for (int i = 0; i < 4; ++i) {
      const int index = typename Traits::CLayout{}(lane, i);
      EXPECT_EQ(d[i], product_at(index % 16, index / 16, depth));
    }
  });
}

TEST(Cute, AgreesOnTheFragmentsOfEveryMma) {
  check_mma<F16, cute::SM75_16x8x8_F32F16F16F32_TN>();
  check_mma<F16, cute::SM80_16x8x16_F32F16F16F32_TN>();
  check_mma<BF16, cute::SM80_16x8x16_F32BF16BF16F32_TN>();
  check_mma<TF32, cute::SM80_16x8x8_F32TF32TF32F32_TN>();
  check_mma<E4M3, cute::SM89_16x8x32_F32E4M3E4M3F32_TN>();
}

// These layouts take a thread and a bit to a bit.
template <typename Instruction>
void check_ldmatrix(Chunk (*load)(Shared)) {
  using Traits = cute::Copy_Traits<Instruction>;
  run_threads(32, [&](int lane) {
    Chunk given{};
    for (int i = 0; i < 8; ++i)
      given.word[i / 2] |= typename Traits::SrcLayout{}(lane, 16 * i) << i % 2 * 16;
    const Shared row = dynamic_shared() + lane * 7 % 32 * 48;
    store_shared(row, given);
    const Chunk taken = load(row);
    for (int i = 0; i < 8; ++i)
      EXPECT_EQ(taken.word[i / 2] >> i % 2 * 16 & 0xffff,
                typename Traits::DstLayout{}(lane, 16 * i));
  });
}

TEST(Cute, AgreesOnLdmatrix) {
  check_ldmatrix<cute::SM75_U32x4_LDSM_N>(load_matrices);
  check_ldmatrix<cute::SM75_U16x8_LDSM_T>(load_matrices_transposed);
}

alignas(1024) char storage[64 * 1024];

// `Extent` by `Depth`, as CuTe tiles it: with the atoms of a line side by side, or in panels.
template <typename Atom, int Extent, int Depth, bool InPanels = false,
          typename Value = cute::half_t>
auto tile() {
  constexpr bool is_k_major = cute::size<0>(Atom{}) == 8;
  using Order =
      std::conditional_t<is_k_major != InPanels, cute::Step<Int<2>, Int<1>>, cute::GenColMajor>;
  return cute::make_tensor(cute::make_smem_ptr(reinterpret_cast<Value*>(storage)),
                           cute::tile_to_shape(Atom{}, Shape<Int<Extent>, Int<Depth>>{}, Order{}));
}

template <typename Tile>
uint32_t offset_in(const Tile& tile, int outer, int k) {
  return reinterpret_cast<const char*>(&tile(outer, k)) - storage;
}

template <bool KMajor, typename Value = cute::half_t>
using Atom128 = gmma::Layout_SW128_Atom<Value, KMajor ? gmma::Major::K : gmma::Major::MN>;

template <typename T>
using ValueOf = std::conditional_t<T::size == 1, cute::float_e4m3_t, cute::half_t>;

template <typename T, bool KMajor, int Extent, int Depth>
auto panels() {
  return tile<Atom128<KMajor, ValueOf<T>>, Extent, Depth, true, ValueOf<T>>();
}

template <typename Ours, bool KMajor, typename Tile>
void check_swizzle(const Tile& theirs) {
  for (int outer = 0; outer < cute::size<0>(theirs); ++outer) {
    for (int k = 0; k < cute::size<1>(theirs); ++k) {
      const int along = (KMajor ? k : outer) * sizeof(typename Tile::value_type);
      ASSERT_EQ(Ours::offset(KMajor ? outer : k, along / 16) + along % 16,
                offset_in(theirs, outer, k));
    }
  }
}

TEST(Cute, AgreesOnEverySwizzle) {
  check_swizzle<Swizzled<64>, true>(tile<gmma::Layout_K_SW64_Atom<cute::half_t>, 256, 32>());
  check_swizzle<Swizzled<128>, true>(tile<Atom128<true>, 256, 64>());
  check_swizzle<Swizzled<256>, true>(tile<Atom128<true>, 128, 128>());
  check_swizzle<Swizzled<256>, false>(tile<Atom128<false>, 128, 64>());
  check_swizzle<Swizzled<512>, false>(tile<Atom128<false>, 256, 64>());
}

// One instruction covers `Width` of the tile's rows or columns.
template <typename T, typename Ours, bool KMajor, int Width, typename Tile>
void check_descriptors(const Tile& whole) {
  constexpr int depth = 32 / T::size;
  for (int outer = 0; outer < cute::size<0>(whole); outer += Width) {
    for (int step = 0; step < cute::size<1>(whole) / depth; ++step) {
      const auto part = cute::local_tile(whole, Shape<Int<Width>, Int<depth>>{},
                                         cute::make_coord(outer / Width, step));
      // On the host CuTe has no shared address to give, and prints as much.
      testing::internal::CaptureStdout();
      cute::GmmaDescriptor theirs =
          gmma::make_gmma_desc<KMajor ? gmma::Major::K : gmma::Major::MN>(part);
      testing::internal::GetCapturedStdout();
      theirs.bitfield.start_address_ = (dynamic_shared() + offset_in(part, 0, 0)) / 16;

      cute::GmmaDescriptor ours = describe<Ours, KMajor>(dynamic_shared(), outer, step);
      for (int i = 0; i < Width * depth; ++i)
        ASSERT_EQ(emulator::address_in({ours, !KMajor}, T::type, i / depth, i % depth),
                  dynamic_shared() + offset_in(part, i / depth, i % depth));
      // One atom's width has no next atom, and CuTe leaves that distance zero.
      if (!KMajor && Width == 64) ours.bitfield.leading_byte_offset_ = 0;
      EXPECT_EQ(ours.desc_, theirs.desc_);
    }
  }
}

template <bool KMajor, int Extent, int Width, int Depth>
void check_descriptors() {
  check_descriptors<F16, Swizzled<2 * (KMajor ? Depth : Extent)>, KMajor, Width>(
      tile<Atom128<KMajor>, Extent, Depth>());
}

TEST(Cute, AgreesOnWgmmaDescriptorsAndWhatTheyAddress) {
  // Attention's keys and values.
  check_descriptors<true, 64, 64, 64>();
  check_descriptors<true, 128, 128, 128>();
  check_descriptors<false, 128, 128, 128>();
  check_descriptors<false, 64, 64, 128>();
  EXPECT_EQ(static_cast<int>(gmma::Major::MN), 1) << "the instruction's transpose flag";
}

// From a matrix in global memory, through TMA's boxes, to what wgmma's descriptors address.
template <typename T, bool KMajor, int Extent, int Width, int Depth>
void check_tma() {
  constexpr int lines = KMajor ? Extent : Depth;
  constexpr int columns = KMajor ? Depth : Extent;
  const auto theirs = panels<T, KMajor, Extent, Depth>();
  check_swizzle<Panels<lines>, KMajor>(theirs);
  check_descriptors<T, Panels<lines>, KMajor, Width>(theirs);

  std::vector<char> matrix(lines * columns * T::size);
  const auto code_at = [](int outer, int k) {
    return emulator::encode(T::type, value_at(0, outer, k));
  };
  for (int i = 0; i < lines * columns; ++i) {
    const uint32_t code =
        KMajor ? code_at(i / columns, i % columns) : code_at(i % columns, i / columns);
    std::memcpy(&matrix[i * T::size], &code, T::size);
  }
  const sim::TensorMap described =
      test::panel_map(matrix.data(), T::size, lines, columns, columns * T::size, box_lines);
  TensorMap map{};
  std::memcpy(&map, &described, sizeof described);

  run_threads(32, [&](int) {
    if (!elect()) return;
    const Shared barrier = dynamic_shared() + matrix.size();
    init_barrier(barrier, 1);
    fence_async_proxy();
    arrive_expecting(barrier, static_cast<int>(matrix.size()));
    copy_tile<T, lines, columns>(dynamic_shared(), map, {}, barrier);
    wait_for_phase({barrier, 0});
    for (int i = 0; i < Extent * Depth; ++i) {
      uint32_t code = 0;
      emulator::read_shared(&code, dynamic_shared() + offset_in(theirs, i / Depth, i % Depth),
                            T::size);
      ASSERT_EQ(code, code_at(i / Depth, i % Depth));
    }
  });
}

TEST(Cute, AgreesOnWhereTmaPutsEachElementAndWgmmaFindsIt) {
  // GEMM's A and B.
  check_tma<F16, true, 128, 64, 64>();
  check_tma<F16, false, 128, 64, 64>();
  check_tma<F16, true, 256, 256, 64>();
  check_tma<F16, false, 256, 256, 64>();
  check_tma<E4M3, true, 128, 64, 128>();
  check_tma<E4M3, true, 256, 128, 128>();
  // Attention's queries, keys and values.
  check_tma<F16, true, 192, 64, 128>();
  check_tma<F16, true, 128, 128, 128>();
  check_tma<F16, false, 128, 128, 128>();
  check_tma<F16, false, 64, 64, 128>();
}

TEST(Cute, AgreesOnWgmmaAccumulatorsAndOperandsInRegisters) {
  const auto layout = tile<Atom128<true>, 256, 64>();
  const Shared slices[] = {dynamic_shared(), dynamic_shared() + 256 * 128};
  run_threads(128, [&](int thread) {
    for (int i = thread; i < 2 * 256 * 8; i += 128) {
      const int operand = i / 2048;
      const int outer = i / 8 % 256;
      const int k = i % 8 * 2;
      store_shared(slices[operand] + offset_in(layout, outer, k),
                   pack_f16(value_at(operand, outer, k), value_at(operand, outer, k + 1)));
    }
    fence_async_proxy();
    sync_block();
    Slabs sums = {};
    fence_wgmma(sums);
    using Ours = Swizzled<128>;
    wgmma<F16, false, false>(sums, describe<Ours, true>(slices[0], 0, 0),
                             describe<Ours, true>(slices[1], 0, 0), true);
    commit_wgmma();
    wait_for_wgmma<0>(sums);
    for (int i = 0; i < 128; ++i) {
      const int index = gmma::CLayout_64xN<256>{}(thread, i);
      EXPECT_EQ(sums[i / 32][i / 4 % 8][i % 4], product_at(index % 64, index / 64, 16));
    }

    // Over the first slab, whose columns it must give again.
    const Chunk a = fragment<gmma::ALayout_64x16>(Type::f16, 0, 64, thread);
    fence_wgmma(sums);
    wgmma<F16, false>(sums[0], a, describe<Ours, true>(slices[1], 0, 0), false);
    commit_wgmma();
    wait_for_wgmma<0>(sums);
    for (int i = 0; i < 32; ++i) {
      const int index = gmma::CLayout_64xN<64>{}(thread, i);
      EXPECT_EQ(sums[0][i / 4][i % 4], product_at(index % 64, index / 64, 16));
    }
  });
}

template <typename Theirs>
void check_format(Type type) {
  for (uint32_t bits = 0; bits < 1U << 8 * size_of(type); ++bits) {
    const float value = Theirs::bitcast(bits);
    if (std::isnan(value)) {
      ASSERT_TRUE(std::isnan(emulator::decode(type, bits)));
      continue;
    }
    ASSERT_EQ(emulator::decode(type, bits), value);
    const float tie = value / 2 + static_cast<float>(Theirs::bitcast(bits + 1)) / 2;
    for (const float near : {value, tie, std::nextafter(tie, 0.0F)})
      ASSERT_TRUE(std::isnan(near) || emulator::encode(type, near) == Theirs(near).raw()) << near;
  }
}

TEST(Cutlass, AgreesOnEveryNumberAndOnRounding) {
  check_format<cutlass::half_t>(Type::f16);
  check_format<cutlass::bfloat16_t>(Type::bf16);
  check_format<cutlass::float_e4m3_t>(Type::e4m3);
}

}  // namespace
}  // namespace cubinet::reference
