#include "text/reply/reasoning_budget.hpp"

#include <string>
#include <utility>

namespace scoria {

ReasoningBudget::ReasoningBudget(int tokens, ReplyFormat format, ReplyParser parser, const Tokenizer& tokenizer)
    : left_(tokens),
      parser_(std::move(parser)),
      tokenizer_(tokenizer),
      detokenizer_(tokenizer, TextPosition::start),
      closing_(tokenizer.encode("\n" + std::string(format.marker_between(ReplyPart::reasoning, ReplyPart::gap)))) {}

std::optional<TokenId> ReasoningBudget::operator()(std::optional<TokenId> previous) {
  constexpr int kMostBytesMissing = 3;
  if (previous) read(*previous);
  if (left_ > 0 || !parser_.in_reasoning() || closed_ == closing_.size()) return std::nullopt;
  const bool is_within_character = !Detokenizer(detokenizer_).finish().empty();
  if (is_within_character && left_ > -kMostBytesMissing) return std::nullopt;
  return closing_[closed_];
}

void ReasoningBudget::read(TokenId token) {
  const bool was_reasoning = parser_.in_reasoning();
  std::vector<ReplyPiece> pieces;
  if (tokenizer_.is_control(token)) {
    parser_.push_control(tokenizer_.token_bytes(token), pieces);
  } else {
    parser_.push_text(detokenizer_.push(token), pieces);
  }
  const bool still_reasons = was_reasoning && parser_.in_reasoning();
  const bool closes = still_reasons && left_ <= 0 && closed_ < closing_.size() && token == closing_[closed_];
  closed_ = closes ? closed_ + 1 : 0;
  if (still_reasons) --left_;
}

}  // namespace scoria
