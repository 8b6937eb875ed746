#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string_view>

namespace scoria::server {

// Bounds the memory of all requests' bodies together, which the limits on one body cannot. A body is first held as it
// came. Parsing, rendering and tokenizing it then take many times its size, so large ones take turns at that. Small
// ones are never refused, and never wait.
class BodyBudget {
 public:
  // One request's, for one thread at a time.
  class Share {
   public:
    explicit Share(BodyBudget& budget) : budget_(budget) {}
    ~Share() { release(); }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;

    // Throws an HttpError if there is no room for so many more.
    void hold(std::size_t bytes);

    // Before the body is parsed. Throws an HttpError once `gave_up` says so.
    void await_turn(std::string_view body, const std::function<bool()>& gave_up);

    // Once the parsed body is gone, either of these: the first if a copy of it lives on. That one throws as hold()
    // does.
    void keep_as_parsed();
    void release();

   private:
    void end_turn();

    BodyBudget& budget_;
    std::size_t held_ = 0;
    std::size_t working_ = 0;
    std::size_t values_ = 0;  // no fewer than the body has
  };

 private:
  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::size_t held_ = 0;     // in bytes
  std::size_t working_ = 0;  // in bytes of text, or what costs as much
};

}  // namespace scoria::server
