#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/token.hpp"

namespace scoria {

// The tokens that a pruned model keeps. Tokenizers, requests and users know a token by its original id; the model knows
// it by its row in the smaller tables. Rows are in the order of their ids. A copy is cheap.
class KeptTokens {
 public:
  // Nothing is pruned, and each row is its id.
  KeptTokens() = default;
  // `ids` ascend, and are below `vocabulary`, the number of rows before pruning.
  KeptTokens(std::span<const TokenId> ids, int vocabulary);

  bool is_pruned() const { return tables_ != nullptr; }
  // These two need is_pruned().
  std::span<const TokenId> ids() const { return tables_->ids; }
  int vocabulary() const { return static_cast<int>(tables_->rows.size()); }

  // An id that the model never had does not count.
  bool has_dropped(TokenId id) const;

  // Nothing for an id that was dropped, or that a pruned model never had.
  std::optional<TokenId> row_of(TokenId id) const;
  // Leaves out the ids that have none.
  std::vector<TokenId> rows_of(std::span<const TokenId> ids) const;
  // Negative numbers, which stand for no token, pass unchanged.
  TokenId id_of(TokenId row) const { return tables_ && row >= 0 ? tables_->ids[static_cast<std::size_t>(row)] : row; }

 private:
  static constexpr TokenId kDropped = -1;

  struct Tables {
    std::vector<TokenId> ids;   // by row
    std::vector<TokenId> rows;  // by id
  };

  std::shared_ptr<const Tables> tables_;
};

}  // namespace scoria
