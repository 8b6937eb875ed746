#include "api/reply_decoder.hpp"

#include <algorithm>
#include <utility>

#include "base/overloaded.hpp"
#include "engine/generator.hpp"

namespace scoria {
namespace {

void add_text(std::string text, std::vector<ReplyEvent>& events) {
  if (!text.empty()) events.emplace_back(TextEvent{std::move(text)});
}

}  // namespace

ReplyDecoder::ReplyDecoder(const Tokenizer& tokenizer, const Request& request, Reading reading)
    : tokenizer_(tokenizer),
      host_sampler_(request.host_sampler),
      detokenizer_(tokenizer, reading.position),
      parser_(std::move(reading.parser)),
      stops_(std::move(reading.stops)),
      lines_(reading.lines),
      end_tokens_(std::move(reading.end_tokens)),
      is_prompt_only_(reading.is_prompt_only),
      gives_tokens_(reading.gives_tokens),
      summary_{{.prompt_tokens = static_cast<int>(request.prompt.size()), .seed = request.sampling.settings.seed}} {}

void ReplyDecoder::count(const Update& update) {
  const double elapsed = std::chrono::duration<double>(Clock::now() - start_).count();
  if (summary_.generated_tokens++ == 0) summary_.prompt_seconds = elapsed;
  summary_.generation_seconds = elapsed - summary_.prompt_seconds;
  summary_.cached_tokens = update.cached_tokens;
  summary_.drafted_tokens = update.drafts.drafted;
  summary_.accepted_tokens = update.drafts.accepted;
}

void ReplyDecoder::take(const Update& update, std::vector<ReplyEvent>& events) {
  if (update.ending == Ending::non_finite_logits) {
    if (host_sampler_ && host_sampler_->failure()) std::rethrow_exception(host_sampler_->failure());
    fail_on_non_finite_logits();
  }
  if (gives_tokens_ && !is_prompt_only_) events.emplace_back(TokenEvent{update.token});
  if (host_sampler_) take_scores(update, events);
  if (is_prompt_only_) {
    summary_.generated_tokens = 0;
    return finish(FinishReason::length, events);
  }
  if (update.ending == Ending::stop || std::ranges::count(end_tokens_, update.token) > 0) {
    return finish(FinishReason::stop, events);
  }
  const bool was_reasoning = parser_.in_reasoning();
  if (tokenizer_.is_control(update.token)) {
    const std::string name = tokenizer_.token_bytes(update.token);
    if (!was_reasoning) stops_.push_control(name);
    parser_.push_control(name, pieces_);
  } else {
    parser_.push_text(detokenizer_.push(update.token), pieces_);
  }
  if (was_reasoning && parser_.in_reasoning()) ++summary_.reasoning_tokens;
  pass_pieces(events);
  if (stops_.stopped() || parser_.done()) return finish(FinishReason::stop, events);
  if (update.ending == Ending::length || lines_.reached()) finish(FinishReason::length, events);
}

void ReplyDecoder::finish(FinishReason reason, std::vector<ReplyEvent>& events) {
  parser_.push_text(detokenizer_.finish(), pieces_);
  parser_.finish(pieces_);
  pass_pieces(events);
  add_text(stops_.flush(), events);
  summary_.reason = stops_.stopped() ? FinishReason::stop : reason;
  if (stops_.stopped()) events.emplace_back(StopEvent{stops_.found()});
  events.emplace_back(summary_);
  finished_ = true;
}

void ReplyDecoder::take_scores(const Update& update, std::vector<ReplyEvent>& events) {
  std::vector<TokenScore>& scores = host_sampler_->scores;
  auto score = scores.begin();
  for (; score != scores.end() && score->is_of_prompt; ++score) events.emplace_back(ScoreEvent{std::move(*score)});
  if (score != scores.end() && !is_prompt_only_) {
    events.emplace_back(ScoreEvent{std::move(*score++), update.ending == Ending::stop});
  }
  scores.erase(scores.begin(), score);  // the rest are of the step's later tokens
}

void ReplyDecoder::pass_pieces(std::vector<ReplyEvent>& events) {
  const Overloaded pass{[&](TextEvent& piece) {
                          lines_.cut(piece.text, summary_.generation_seconds);
                          add_text(stops_.push(std::move(piece.text)), events);
                        },
                        [&](auto& piece) {
                          add_text(stops_.flush(), events);
                          events.emplace_back(std::move(piece));
                        }};
  for (ReplyPiece& piece : pieces_) {
    if (!stops_.stopped()) std::visit(pass, piece);
  }
  pieces_.clear();
}

}  // namespace scoria
