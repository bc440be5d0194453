// The emulator's own rules for TMA, mbarriers and registers, each on the smallest kernel that
// shows it.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "emulator.h"
#include "panel_map.h"

namespace cubinet::emulator {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr Shared box = dynamic_base;
constexpr Shared barrier = dynamic_base + 1024;
constexpr int box_bytes = 8 * 128;

class Tma : public testing::Test {
 protected:
  Tma() { std::iota(std::begin(words_), std::end(words_), 1); }

  // Runs `kernel` in one thread, after it has made a barrier for one arrival.
  static std::string fault_of(const std::function<void()>& kernel, bool fences = true) {
    return run({{}, 32, 2048}, {},
               [&] {
                 if (!elect()) return;
                 init_barrier(barrier, 1);
                 if (fences) fence_async_proxy(Site());
                 kernel();
               })
        .fault;
  }

  static uint32_t word_at(Shared address) {
    uint32_t word = 0;
    read_shared(&word, address, sizeof word);
    return word;
  }

  void copy(int expected_bytes = box_bytes, Coordinates first = {}, Shared to = box) const {
    arrive_expecting(barrier, expected_bytes, Site());
    copy_box(to, &map_, first, barrier);
  }

  static void wait(uint32_t parity = 0) { wait_for_phase({barrier, parity}, Site()); }

  // Two lines of five words, eight words apart.
  alignas(16) uint32_t words_[16] = {};
  sim::TensorMap map_ = test::panel_map(words_, 4, 2, 5, 32, 8);
};

TEST_F(Tma, ACopyLandsOnlyWhenItsPhaseCompletes) {
  std::vector<uint32_t> seen;
  EXPECT_EQ(fault_of([&] {
              copy();
              wait(1);  // the phase before, which a new barrier has completed
              seen.push_back(word_at(box));
              wait(0);
              seen.push_back(word_at(box));
            }),
            "");
  EXPECT_THAT(seen, testing::ElementsAre(0xffffffff, 1));
}

TEST_F(Tma, SwizzlesAndGivesZerosOutsideTheTensor) {
  std::vector<uint32_t> seen;
  EXPECT_EQ(fault_of([&] {
              copy(box_bytes, {.line = -1});
              wait();
              // Line 1 of the box has its first two chunks exchanged.
              for (const int offset : {0, 128 + 16, 128, 128 + 4, 256 + 32, 384 + 48})
                seen.push_back(word_at(box + offset));
            }),
            "");
  EXPECT_THAT(seen, testing::ElementsAre(0, 1, 5, 0, 9, 0));
}

TEST_F(Tma, AWrongCountOfBytesIsAFault) {
  EXPECT_THAT(fault_of([&] { copy(box_bytes + 16), wait(); }),
              ContainsRegex("deadlock: .* kernels/emulator_test.cpp:[0-9]+"));
  EXPECT_THAT(fault_of([&] { copy(box_bytes - 16), wait(); }), HasSubstr("more bytes"));
}

TEST_F(Tma, AMisusedBarrierIsAFault) {
  EXPECT_THAT(fault_of([&] { wait(); }), HasSubstr("deadlock"));
  EXPECT_THAT(fault_of([&] { copy(), copy(); }), HasSubstr("more arrivals"));
  EXPECT_THAT(fault_of([&] { copy(); }), HasSubstr("ended while TMA was writing"));
  EXPECT_THAT(fault_of([&] { copy(); }, false), HasSubstr("not initialised and fenced"));
  EXPECT_THAT(fault_of([&] { init_barrier(barrier, 1); }), HasSubstr("twice"));
  EXPECT_THAT(fault_of([&] { copy(box_bytes, {}, barrier), wait(); }),
              HasSubstr("not initialised"));
  EXPECT_THAT(fault_of([&] { copy(), write_shared(box, words_, 4); }), HasSubstr("races"));
}

TEST_F(Tma, WhatItDoesNotModelOrAGpuRefusesIsAFault) {
  EXPECT_THAT(fault_of([&] { copy(box_bytes, {}, box + 64); }), HasSubstr("128 bytes"));
  map_.swizzle_bytes = 64;
  EXPECT_THAT(fault_of([&] { copy(); }), HasSubstr("copies only"));
  map_.rank = 3;
  EXPECT_THAT(fault_of([&] { copy(); }), HasSubstr("rank"));
  map_ = {};
  EXPECT_THAT(fault_of([&] { copy(); }), HasSubstr("no tensor map"));
}

std::string fault_of_trade(unsigned kept, unsigned claimed) {
  return run({.threads = 256, .registers = 128}, {},
             [&] {
               if (thread_index.x < 128)
                 claim_registers(claimed, Site());
               else
                 release_registers(kept);
             })
      .fault;
}

TEST(Setmaxnreg, CanClaimOnlyWhatAnotherWarpgroupReleases) {
  EXPECT_EQ(fault_of_trade(40, 216), "");
  EXPECT_THAT(fault_of_trade(40, 224), HasSubstr("deadlock"));
  EXPECT_THAT(fault_of_trade(136, 128), HasSubstr("would raise"));
  EXPECT_THAT(fault_of_trade(40, 120), HasSubstr("would lower"));
  EXPECT_THAT(fault_of_trade(44, 128), HasSubstr("multiple of 8"));
}

}  // namespace
}  // namespace cubinet::emulator
