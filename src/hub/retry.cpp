#include "hub/retry.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/log.hpp"

namespace scoria::hub {
namespace {

using namespace std::chrono_literals;

constexpr int kFruitlessTries = 4;
constexpr auto kFirstPause = 250ms;
constexpr auto kLongestPause = 60s;

}  // namespace

void Retries::pause_after(const TransientError& error, bool got_further, const std::stop_token& stop) {
  fruitless_ = got_further ? 0 : fruitless_ + 1;
  if (fruitless_ == kFruitlessTries || error.wait() > kLongestPause) throw error;
  if (error.wait() > 0s) log_info("The server is limiting requests: waiting {} s.", error.wait().count());
  const auto pause = fruitless_ == 0 ? 0ms : kFirstPause * (1 << (fruitless_ - 1));
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::max<std::chrono::milliseconds>(pause, error.wait()),
                                         [] { return false; });
}

}  // namespace scoria::hub
