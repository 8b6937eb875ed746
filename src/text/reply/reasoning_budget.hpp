#pragma once

#include <optional>
#include <vector>

#include "text/reply/reply_parser.hpp"
#include "text/tokenizer/detokenizer.hpp"

namespace scoria {

// Follows one reply, and closes its reasoning once that has had its tokens, so that the model goes on to answer.
class ReasoningBudget {
 public:
  // `parser` has read nothing yet, and `format` has markers for reasoning.
  ReasoningBudget(int tokens, ReplyFormat format, ReplyParser parser, const Tokenizer& tokenizer);

  // Takes each token of the reply, after nothing at first. Returns the one that should follow, unless the model is
  // free.
  std::optional<TokenId> operator()(std::optional<TokenId> previous);

 private:
  void read(TokenId token);

  int left_;  // below 0 while a character is being finished
  ReplyParser parser_;
  Tokenizer tokenizer_;
  Detokenizer detokenizer_;
  std::vector<TokenId> closing_;
  std::size_t closed_ = 0;  // how many of those the reply ends with
};

}  // namespace scoria
