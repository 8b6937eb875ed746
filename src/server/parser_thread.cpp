#include "server/parser_thread.hpp"

#include <condition_variable>
#include <future>
#include <mutex>
#include <queue>
#include <thread>

#include "base/json.hpp"

namespace scoria::server {
namespace {

class ParserThread {
 public:
  std::future<Json> submit(const std::function<Json()>& parse) {
    const std::scoped_lock lock(mutex_);
    has_work_.notify_one();
    return tasks_.emplace(parse).get_future();
  }

 private:
  void run(const std::stop_token& stop) {
    while (true) {
      std::unique_lock lock(mutex_);
      if (!has_work_.wait(lock, stop, [&] { return !tasks_.empty(); })) return;
      std::packaged_task<Json()> task = std::move(tasks_.front());
      tasks_.pop();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::queue<std::packaged_task<Json()>> tasks_;
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

}  // namespace

Json on_parser_thread(const std::function<Json()>& parse) {
  static ParserThread thread;
  return thread.submit(parse).get();
}

}  // namespace scoria::server
