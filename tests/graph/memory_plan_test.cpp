#include "graph/memory_plan.hpp"

#include <gtest/gtest.h>

#include <random>

namespace scoria {
namespace {

TEST(MemoryPlan, BuffersInUseTogetherNeverOverlap) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    std::vector<Lifetime> all(40);
    for (Lifetime& life : all) {
      life.bytes = random() % 1000;
      life.first = static_cast<int>(random() % 30);
      life.last = life.first + static_cast<int>(random() % 6);
    }
    const MemoryPlan plan = plan_memory(all, 64);
    const auto end = [&](std::size_t i) { return plan.offsets[i] + all[i].bytes; };
    for (std::size_t i = 0; i < all.size(); ++i) {
      ASSERT_EQ(plan.offsets[i] % 64, 0);
      ASSERT_LE(end(i), plan.bytes);
      for (std::size_t j = 0; j < i; ++j) {
        const bool apart_in_time = all[i].last < all[j].first || all[j].last < all[i].first;
        ASSERT_TRUE(apart_in_time || end(i) <= plan.offsets[j] || end(j) <= plan.offsets[i]);
      }
    }
  }
}

TEST(MemoryPlan, AChainNeedsTwoBuffers) {
  std::vector<Lifetime> chain;
  chain.reserve(100);
  for (int op = 0; op < 100; ++op) chain.push_back({.bytes = 100, .first = op, .last = op + 1});
  EXPECT_EQ(plan_memory(chain, 64).bytes, 256);
  EXPECT_EQ(plan_memory({}, 64).bytes, 0);
}

}  // namespace
}  // namespace scoria
