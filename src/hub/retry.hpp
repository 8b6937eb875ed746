#pragma once

#include <stop_token>

#include "hub/http.hpp"

namespace scoria::hub {

// Decides whether a request is worth another try, and waits until it is.
class Retries {
 public:
  // Throws `error` once tries have failed too often in a row or the server asks for too long
  // a wait. A try that has got further than any before it is free. Returns early on `stop`.
  void pause_after(const TransientError& error, bool got_further = false, const std::stop_token& stop = {});

 private:
  int fruitless_ = 0;
};

}  // namespace scoria::hub
