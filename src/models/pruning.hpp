#pragma once

#include <span>
#include <string_view>

#include "models/checkpoint.hpp"

namespace scoria {

// Whether the tensor that GGUF calls `name` has a row for every token.
bool is_token_table(std::string_view name);

// The model with only the `kept` rows, which ascend, of each table that has a row for every token. Its
// config().vocab_size is their number, and its kept_tokens() tells their ids. `whole` stays as it is.
// Consecutive ids give views, and no weight is read. Any others are copied.
Checkpoint pruned(const Checkpoint& whole, std::span<const TokenId> kept);

}  // namespace scoria
