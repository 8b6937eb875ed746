#pragma once

#include <cstdint>
#include <functional>

#include "base/thread_pool.hpp"

namespace scoria::cpu {

// ThreadPool::for_each, without the allocation that a std::function makes for a lambda with several captures.
template <typename Task>
void parallel_for(ThreadPool& pool, std::int64_t count, const Task& task) {
  pool.for_each(count, std::cref(task));
}

}  // namespace scoria::cpu
