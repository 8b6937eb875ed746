// The sizing of submissions, on simulated times.
#include "backends/vulkan/pacing.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <numeric>

#include "backends/vulkan/step_cost.hpp"

namespace scoria::vulkan {
namespace {

constexpr double kGiga = 1e9;
constexpr int kChunk = 2048;

Step chunk_at(int depth, int tokens) {
  static const std::vector<TokenId> kTokens(kChunk);
  return {.spans = {{.first_position = depth, .tokens = std::span(kTokens).first(tokens)}}};
}

// Runs the products and the attention of an 8B model, each at its own rate. As on a real queue, the pacer hears of a
// submission only once three more are in flight.
class SimulatedGpu {
 public:
  struct Rates {
    double products;  // work a second
    double attention;
  };

  SimulatedGpu(double first_guess, Rates speeds) : rates(speeds), pacer_(first_guess) {}

  // The seconds of each submission.
  std::vector<double> run(int depth, int tokens) {
    const Step step = chunk_at(depth, tokens);
    std::vector<DispatchLoad> loads;
    std::vector<double> speeds;
    for (int layer = 0; layer < 32; ++layer) {
      for (const std::uint64_t rows : {6144, 0, 4096, 28672, 14336}) {
        const Cost product{.weight_bytes = rows * 2304, .flops_per_row = 2 * rows * 4096};
        const Cost attention{.bytes_per_key = 4096, .flops_per_key = 4 * 4096};
        loads.push_back({effort_of(rows > 0 ? product : attention, step).work(), rows > 0 ? rows / 4 : 8192});
        speeds.push_back(rows > 0 ? rates.products : rates.attention);
      }
    }
    std::vector<double> times;
    for (Cursor at; at.dispatch < loads.size();) {
      const Piece piece = next_piece(loads, at, pacer_.budget(), 8);
      double seconds = 0;
      for (; at < piece.end; at = at.dispatch == piece.end.dispatch ? piece.end : Cursor{at.dispatch + 1, 0}) {
        const DispatchLoad& load = loads[at.dispatch];
        const std::uint64_t end = at.dispatch == piece.end.dispatch ? piece.end.workgroup : load.workgroups;
        seconds += load.work / load.workgroups * (end - at.workgroup) / speeds[at.dispatch];
      }
      times.push_back(seconds);
      in_flight_.emplace_back(piece.work, seconds);
      if (in_flight_.size() < 4) continue;
      pacer_.observe(in_flight_.front().first, in_flight_.front().second);
      in_flight_.pop_front();
    }
    return times;
  }

  std::vector<double> prefill(int tokens) {
    std::vector<double> times;
    for (int depth = 0; depth < tokens; depth += kChunk) std::ranges::copy(run(depth, kChunk), back_inserter(times));
    return times;
  }

  Rates rates;

 private:
  Pacer pacer_;
  std::deque<std::pair<double, double>> in_flight_;
};

double mean(const std::vector<double>& times) {
  return std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
}

// At the end, one layer's attention alone takes ten seconds.
TEST(Pacing, KeepsALongPrefillOnASlowGpuFarFromTheWatchdog) {
  const std::vector<double> times = SimulatedGpu(16 * kGiga, {500 * kGiga, 100 * kGiga}).prefill(32768);
  EXPECT_LT(std::ranges::max(times), 0.5);
  EXPECT_GT(mean(times), 0.05);
}

TEST(Pacing, CopesWithAttentionThatIsTwentyTimesSlowerThanProducts) {
  EXPECT_LT(std::ranges::max(SimulatedGpu(128 * kGiga, {10000 * kGiga, 500 * kGiga}).prefill(32768)), 0.5);
}

TEST(Pacing, SoonLeavesAChunkWholeOnAFastGpu) {
  SimulatedGpu gpu(2000 * kGiga, {330'000 * kGiga, 200'000 * kGiga});
  EXPECT_GT(gpu.run(0, kChunk).size(), 1);
  for (int warm_up = 0; warm_up < 3; ++warm_up) gpu.run(0, kChunk);
  EXPECT_EQ(gpu.run(0, kChunk).size(), 1);
  for (int prompt = 0; prompt < 10000; ++prompt) gpu.run(0, 9);
  EXPECT_EQ(gpu.run(0, kChunk).size(), 1);
}

TEST(Pacing, FollowsAGpuThatSlowsDownAndRecovers) {
  SimulatedGpu gpu(16 * kGiga, {2000 * kGiga, 2000 * kGiga});
  gpu.prefill(4096);
  gpu.rates = {400 * kGiga, 400 * kGiga};
  const std::vector<double> throttled = gpu.run(0, kChunk);
  EXPECT_LE(std::ranges::count_if(throttled, [](double seconds) { return seconds > 0.5; }), 4);  // those in flight
  gpu.rates = {2000 * kGiga, 2000 * kGiga};
  gpu.prefill(8192);
  EXPECT_GT(mean(gpu.run(0, kChunk)), 0.1);
}

TEST(Pacing, IsNotMisledByASmallSubmissionThatWasHeldUp) {
  Pacer pacer(100 * kGiga);
  pacer.observe(0, 0.04);
  EXPECT_EQ(pacer.budget(), 100 * kGiga);
  for (int stall = 0; stall < 100; ++stall) pacer.observe(0, 1);
  EXPECT_GT(pacer.budget(), kGiga);
}

TEST(Pacing, CutsOnlyADispatchThatIsTooMuchByItself) {
  const std::vector<DispatchLoad> loads{{0, 1}, {6, 60}, {6, 60}, {25, 250}, {50, 5}, {0, 0}, {1, 1}};
  std::vector<Cursor> ends{{}};
  while (ends.back().dispatch < loads.size()) ends.push_back(next_piece(loads, ends.back(), 10.05, 8).end);
  EXPECT_EQ(ends, (std::vector<Cursor>{{0, 0}, {2, 0}, {3, 40}, {3, 140}, {3, 240}, {4, 0}, {5, 0}, {7, 0}}));
}

TEST(Pacing, BoxesHoldEachWorkgroupOfARangeOnce) {
  constexpr Grid kGrid{4, 3, 3};
  for (std::uint64_t begin = 0; begin <= 36; ++begin) {
    for (std::uint64_t end = begin; end <= 36; ++end) {
      std::vector<std::uint64_t> held;
      for (const auto& [first, size] : boxes_of(kGrid, begin, end, 2 + end % 3)) {
        ASSERT_LE(std::ranges::max(size), 2 + end % 3);
        for (std::size_t axis = 0; axis < 3; ++axis) ASSERT_LE(first[axis] + size[axis], kGrid[axis]);
        for (std::uint32_t i = 0; i < size[0] * size[1] * size[2]; ++i) {
          const Grid at{first[0] + i % size[0], first[1] + i / size[0] % size[1], first[2] + i / size[0] / size[1]};
          held.push_back(at[0] + 4 * at[1] + 12 * at[2]);
        }
      }
      std::ranges::sort(held);
      std::vector<std::uint64_t> range(end - begin);
      std::iota(range.begin(), range.end(), begin);
      ASSERT_EQ(held, range);
    }
  }
  EXPECT_EQ(boxes_of(kGrid, 0, 36, 4).size(), 1);
}

TEST(StepCost, CountsTheKeysThatEachTokenSees) {
  EXPECT_EQ(effort_of({.flops_per_key = 1}, chunk_at(10, 3)).flops, 11 + 12 + 13);
  EXPECT_EQ(effort_of({.flops_per_key = 1, .window = 12}, chunk_at(10, 4)).flops, 11 + 12 + 12 + 12);
}

}  // namespace
}  // namespace scoria::vulkan
