// Holds a reply to a grammar, by saying which tokens may come next.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/token.hpp"
#include "text/grammar/grammar.hpp"
#include "text/grammar/token_index.hpp"
#include "text/tokenizer/detokenizer.hpp"

namespace scoria {

// Follows one reply, on one thread at a time. Any number may share a Grammar and a TokenIndex.
class Matcher {
 public:
  Matcher(Grammar grammar, std::shared_ptr<const TokenIndex> index, std::vector<TokenId> end_tokens,
          TextPosition position);
  Matcher(Matcher&&) noexcept;
  Matcher& operator=(Matcher&&) noexcept;
  ~Matcher();

  // A token is allowed if bit (id % 32) of word (id / 32) is set; ids past the end are forbidden. End tokens are
  // allowed exactly when the grammar may end. Valid until the next call of either function.
  std::span<const std::uint32_t> mask();

  // Refuses a token that the grammar forbids, and then stays as it was.
  void accept(TokenId id);

 private:
  class Reply;
  std::unique_ptr<Reply> reply_;
};

}  // namespace scoria
