#include "base/processors.hpp"

#include <sched.h>

#include <algorithm>
#include <numeric>
#include <thread>
#include <vector>

namespace scoria {
namespace {

std::vector<int> allowed_processors() {
  std::vector<int> processors;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
      if (CPU_ISSET(processor, &allowed)) processors.push_back(processor);
    }
  } else {
    processors.resize(std::max(1U, std::thread::hardware_concurrency()));
    std::iota(processors.begin(), processors.end(), 0);
  }
  return processors;
}

int within_quota(int threads) {
  return std::min(threads, processor_quota("/sys").value_or(threads));
}

}  // namespace

int available_threads() {
  return within_quota(static_cast<int>(allowed_processors().size()));
}

int available_cores() {
  return within_quota(count_cores(allowed_processors(), "/sys"));
}

}  // namespace scoria
