// What the routes that generate have in common.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/service.hpp"
#include "base/json_fwd.hpp"
#include "server/http_error.hpp"

namespace scoria::server {

// A model, as the server offers it.
struct Offer {
  Service& service;
  std::string name;
  bool allow_control_tokens = false;  // as in ReplyOptions
  std::optional<bool> think;          // for a request that does not say
};

// Some events of one reply, joined: the latest for a stream, and otherwise all. Both are worded by the same code, so
// they cannot differ.
struct Portion {
  std::string text;
  std::string reasoning;
  std::vector<ToolCallPiece> calls;  // one for each index
  std::vector<ScoreEvent> scores;
  std::string stop_string;  // the one that has ended the reply
  std::optional<ReplySummary> finish;

  void add(ReplyEvent event);
};

// How a route words its replies. It gets either whole(), or a stream's calls. Those return server-sent events.
class Wire {
 public:
  virtual ~Wire() = default;

  virtual Json whole(std::span<const Portion> replies) = 0;

  virtual std::string begin_stream() { return {}; }
  virtual std::string heartbeat() { return ": waiting\n\n"; }  // for a stream that has been silent for a while
  // `portion` holds one event, and the scores or the stop string that came before it.
  virtual std::string stream(std::size_t reply, const Portion& portion) = 0;
  virtual std::string end_stream(std::span<const Portion> last_portions) = 0;
  virtual std::string fail_stream(const HttpError& error) = 0;
};

// What a route makes of a request.
struct Generation {
  std::vector<Task> tasks;
  std::unique_ptr<Wire> wire;
  bool streams = false;
  bool keeps_request = false;        // the wire has a copy of much of it
  std::optional<HttpError> refusal;  // in place of tasks, for a client that must hear of it within the stream
};

// `data` is one line. Without a name, it has no `event:` line.
std::string server_sent_event(std::string_view data, std::string_view name = {});

// Of letters and digits.
std::string random_id(std::size_t length);

// For a reply or a part of one.
inline std::string make_id(std::string_view prefix) {
  return std::string(prefix) + random_id(24);
}

std::int64_t unix_time();

}  // namespace scoria::server
