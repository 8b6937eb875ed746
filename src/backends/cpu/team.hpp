#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "backends/cpu/buffer.hpp"
#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/scratch.hpp"
#include "base/thread_pool.hpp"

namespace scoria::cpu {

// The threads of a back end, the kernels that they run, and some working memory for each.
class Team {
 public:
  Team(int threads, const Kernels& kernels) : pool_(threads), kernels_(&kernels) {}

  int size() const { return pool_.size(); }
  const Kernels& kernels() const { return *kernels_; }

  // A task takes at most a megabyte, and 16 rows of floats that are as wide as the widest operand.
  std::size_t bytes_for(std::int64_t widest) const {
    return size() * ((1 << 20) + 16 * Scratch::bytes_for<float>(widest));
  }
  std::size_t bytes() const { return memory_.bytes(); }

  void reserve(std::size_t needed) {
    if (needed > bytes()) memory_ = Buffer(needed, "the threads");
  }

  // Runs task(index, scratch) for each index below `count`.
  template <typename Task>
  void run(std::int64_t count, const Task& task) {
    const std::size_t share = bytes() / size();
    const auto with_scratch = [&](std::int64_t index) {
      task(index, Scratch(memory_.all().subspan(pool_.this_thread() * share, share)));
    };
    pool_.for_each(count, std::cref(with_scratch));  // a std::function would allocate for the lambda itself
  }

  // Likewise for each row of a matrix, in runs that are worth handing to another thread.
  template <typename Task>
  void run_rows(std::int64_t rows, std::int64_t cols, const Task& task) {
    constexpr std::int64_t kLeastNumbers = 4096;
    const std::int64_t each = std::max(ceil_div(kLeastNumbers, cols), ceil_div<std::int64_t>(rows, 2 * size()));
    run(ceil_div(rows, each), [&](std::int64_t index, Scratch scratch) {
      for (std::int64_t row = index * each; row < std::min(rows, (index + 1) * each); ++row) task(row, scratch);
    });
  }

 private:
  ThreadPool pool_;
  const Kernels* kernels_;
  Buffer memory_;
};

}  // namespace scoria::cpu
