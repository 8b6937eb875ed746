#include "base/thread_pool.hpp"
#include "base/operating_system.hpp"

#include <gtest/gtest.h>

#include <ctime>
#include <latch>
#include <stdexcept>

namespace scoria {
namespace {

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    EXPECT_EQ(pool.size(), threads);
    for (int count = 0; count < 100; ++count) {
      std::vector<int> runs(count);
      pool.for_each(count, [&](std::int64_t task) { ++runs.at(task); });
      ASSERT_EQ(runs, std::vector<int>(count, 1));
    }
  }
}

// No task can finish until all have started.
TEST(ThreadPool, UsesAllItsThreadsAtOnce) {
  ThreadPool pool(4);
  std::latch started(pool.size());
  pool.for_each(pool.size(), [&](std::int64_t) { started.arrive_and_wait(); });
  EXPECT_TRUE(started.try_wait());
}

TEST(ThreadPool, RethrowsAndStaysUsable) {
  ThreadPool pool(3);
  const auto throw_once = [](std::int64_t task) {
    if (task == 17) throw std::range_error("seventeen");
  };
  EXPECT_THROW(pool.for_each(100, throw_once), std::range_error);

  std::atomic<std::int64_t> sum = 0;
  pool.for_each(100, [&](std::int64_t task) { sum += task; });
  EXPECT_EQ(sum, 4950);
}

TEST(ThreadPool, NumbersItsThreads) {
  ThreadPool pool(4);
  const ThreadPool other(2);
  std::latch started(pool.size());
  std::vector<int> seen(pool.size());
  pool.for_each(pool.size(), [&](std::int64_t) {
    started.arrive_and_wait();
    seen.at(pool.this_thread()) += 1 + other.this_thread();
  });
  EXPECT_EQ(seen, std::vector<int>(4, 1));
}

// Rounds of changing sizes meet workers that are still leaving the one before.
TEST(ThreadPool, KeepsQuickRoundsApart) {
  ThreadPool pool(3);
  for (int round = 0; round < 20'000; ++round) {
    const int count = 2 + round % 5;
    std::atomic<std::int64_t> sum = 0;
    pool.for_each(count, [&](std::int64_t task) { sum += round + task; });
    ASSERT_EQ(sum, count * round + count * (count - 1) / 2);
  }
}

TEST(ThreadPool, SleepsWhenIdleAndWakesAgain) {
  using namespace std::chrono_literals;
  if (kIsWindows) GTEST_SKIP() << "clock() counts the time on the wall there";
  ThreadPool pool(3);
  for (int round = 0; round < 2; ++round) {
    std::latch started(pool.size());
    pool.for_each(pool.size(), [&](std::int64_t) { started.arrive_and_wait(); });
    const std::clock_t before = std::clock();  // of all threads
    std::this_thread::sleep_for(200ms);
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 50);
  }
}

TEST(ThreadPool, DefaultsToTheAvailableProcessors) {
  EXPECT_GE(available_threads(), 1);
  EXPECT_EQ(ThreadPool().size(), available_threads());
}

}  // namespace
}  // namespace scoria
