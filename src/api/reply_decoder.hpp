#pragma once

#include <chrono>
#include <memory>
#include <scoria/events.hpp>
#include <variant>
#include <vector>

#include "engine/host_sampler.hpp"
#include "text/reply/line_limit.hpp"
#include "text/reply/reply_parser.hpp"
#include "text/reply/stop_scanner.hpp"
#include "text/tokenizer/detokenizer.hpp"

namespace scoria {

// Comes before its token's text, and also for a token that has none.
struct ScoreEvent {
  TokenScore score;
  bool ends_reply = false;  // as EOS does
};

// The stop string that has ended a reply. It comes just before the FinishEvent.
struct StopEvent {
  std::string text;
};

// Comes before all else that a token causes. Only with Reading::gives_tokens.
struct TokenEvent {
  TokenId token = 0;
};

struct ReplySummary : FinishEvent {
  int reasoning_tokens = 0;  // of the generated ones
  std::string record_id;     // if it has a receipt
};

constexpr std::string_view name_of(FinishReason reason) {
  return reason == FinishReason::stop ? "stop" : reason == FinishReason::length ? "length" : "cancelled";
}

// The public Event, and the kinds that only the server asks for.
using ReplyEvent =
    std::variant<TextEvent, ReasoningEvent, ToolCallPiece, ScoreEvent, StopEvent, TokenEvent, ReplySummary>;

// How a reply's tokens are to be read.
struct Reading {
  TextPosition position = TextPosition::start;
  ReplyParser parser;
  StopScanner stops;  // sees the answer, and neither reasoning nor calls
  LineLimit lines;
  std::vector<TokenId> end_tokens;  // besides the model's own
  bool is_prompt_only = false;      // the request's one token is dropped
  bool gives_tokens = false;
};

// Turns one request's tokens into events.
class ReplyDecoder {
 public:
  ReplyDecoder(const Tokenizer& tokenizer, const Request& request, Reading reading);

  // Call it as soon as the update exists, since it takes the time.
  void count(const Update& update);

  // These append the events that have become complete, which may be none. take() throws if the request has failed, and
  // finishes the reply if that is due.
  void take(const Update& update, std::vector<ReplyEvent>& events);
  void finish(FinishReason reason, std::vector<ReplyEvent>& events);

  bool finished() const { return finished_; }

 private:
  using Clock = std::chrono::steady_clock;

  void take_scores(const Update& update, std::vector<ReplyEvent>& events);
  void pass_pieces(std::vector<ReplyEvent>& events);

  Tokenizer tokenizer_;
  std::shared_ptr<HostSampler> host_sampler_;
  Detokenizer detokenizer_;
  ReplyParser parser_;
  StopScanner stops_;
  LineLimit lines_;
  std::vector<TokenId> end_tokens_;
  bool is_prompt_only_;
  bool gives_tokens_;
  std::vector<ReplyPiece> pieces_;  // on their way from the parser
  ReplySummary summary_;
  Clock::time_point start_ = Clock::now();
  bool finished_ = false;
};

}  // namespace scoria
