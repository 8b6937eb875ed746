#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string_view>

#include "server/http_error.hpp"

namespace scoria::server {

inline constexpr std::chrono::seconds kPatienceWithClients{10};
inline constexpr std::size_t kMaxHeadBytes = 128'000;  // the request line and all headers
inline constexpr int kMaxHeaders = 100;

// Holds one connection to the limits on a request's head and pace. A timeout for each read is not enough: a byte now
// and then would keep a connection, and its thread, for ever.
class ClientWatch {
 public:
  using Clock = std::chrono::steady_clock;

  // For one request, or for the handshake of TLS.
  ClientWatch() : ClientWatch(Clock::now()) {}
  explicit ClientWatch(Clock::time_point now) : deadline_(now + kPatienceWithClients) {}

  // What comes after this is only thrown away, and so earns the client no more time.
  void note_response(Clock::time_point now = Clock::now());

  void note_arrival(std::size_t bytes, Clock::time_point now = Clock::now());  // as they come from the socket
  void note_text(std::string_view bytes);                                      // the same, once decrypted
  void note_silence();

  // The first limit that was passed. Nothing more should then be read.
  const std::optional<HttpError>& refusal() const { return refusal_; }

 private:
  void refuse(int status, const std::string& message);

  Clock::time_point deadline_;
  bool is_answered_ = false;
  bool is_in_head_ = true;
  std::size_t head_bytes_ = 0;
  int head_lines_ = 0;
  std::size_t line_bytes_ = 0;
  char latest_ = 0;
  std::optional<HttpError> refusal_;
};

}  // namespace scoria::server
