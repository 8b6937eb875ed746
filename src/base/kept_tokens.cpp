#include "base/kept_tokens.hpp"

#include <algorithm>
#include <functional>

#include "base/error.hpp"

namespace scoria {

KeptTokens::KeptTokens(std::span<const TokenId> ids, int vocabulary) {
  const bool ascend = std::ranges::adjacent_find(ids, std::greater_equal{}) == ids.end();
  if (ids.empty() || !ascend || ids.front() < 0 || ids.back() >= vocabulary) {
    fail(ErrorKind::invalid_argument, "The tokens to keep must be one or more ascending ids below {}.", vocabulary);
  }
  Tables tables{.ids = {ids.begin(), ids.end()}, .rows = std::vector(static_cast<std::size_t>(vocabulary), kDropped)};
  for (TokenId row = 0; const TokenId id : ids) tables.rows[static_cast<std::size_t>(id)] = row++;
  tables_ = std::make_shared<const Tables>(std::move(tables));
}

bool KeptTokens::has_dropped(TokenId id) const {
  return is_pruned() && id >= 0 && id < vocabulary() && tables_->rows[static_cast<std::size_t>(id)] == kDropped;
}

std::optional<TokenId> KeptTokens::row_of(TokenId id) const {
  if (!is_pruned()) return id;
  if (id < 0 || id >= vocabulary() || has_dropped(id)) return std::nullopt;
  return tables_->rows[static_cast<std::size_t>(id)];
}

std::vector<TokenId> KeptTokens::rows_of(std::span<const TokenId> ids) const {
  std::vector<TokenId> rows;
  rows.reserve(ids.size());
  for (const TokenId id : ids) {
    if (const std::optional<TokenId> row = row_of(id)) rows.push_back(*row);
  }
  return rows;
}

}  // namespace scoria
