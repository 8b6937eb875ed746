#include "models/pruning.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <memory>

#include "base/error.hpp"
#include "base/mapped_file.hpp"
#include "base/math.hpp"
#include "base/thread_pool.hpp"
#include "formats/blank_weight.hpp"
#include "formats/weight_store.hpp"

namespace scoria {
namespace {

// All that have a row for each token. One that is missing here would fail its family's check of its shape.
constexpr std::array kTokenTables{"token_embd.weight", "output.weight", "per_layer_token_embd.weight"};

// Every weight type stores a row in whole blocks, so rows are copied as they are.
Weight select_rows(const Weight& table, std::span<const TokenId> ids) {
  const std::int64_t count = std::ssize(ids);
  if (ids.back() - ids.front() + 1 == count) return table.slice_rows(ids.front(), count);

  if (is_blank(table)) return table.slice_rows(0, count);

  constexpr std::int64_t kRowsPerTask = 1024;
  const std::size_t row_bytes = table.row_bytes();
  const auto bytes = std::make_shared_for_overwrite<std::byte[]>(row_bytes * ids.size());
  ThreadPool().for_each(ceil_div(count, kRowsPerTask), [&](std::int64_t task) {
    const std::int64_t first = task * kRowsPerTask;
    const std::int64_t end = std::min(first + kRowsPerTask, count);
    for (std::int64_t row = first; row < end; ++row)
      std::memcpy(&bytes[row * row_bytes], table.row(ids[row]), row_bytes);
    release_mapped_pages({table.row(ids[first]), table.row(ids[end - 1] + 1)});
  });
  return {
      .name = table.name, .type = table.type, .rows = count, .cols = table.cols, .data = bytes.get(), .owner = bytes};
}

}  // namespace

bool is_token_table(std::string_view name) {
  return std::ranges::count(kTokenTables, name) > 0;
}

Checkpoint pruned(const Checkpoint& whole, std::span<const TokenId> kept) {
  if (whole.kept_tokens().is_pruned()) fail(ErrorKind::invalid_argument, "A model can be pruned only once.");
  const int vocabulary = whole.config().vocab_size;
  Checkpoint smaller = whole;
  smaller.kept_tokens_ = KeptTokens(kept, vocabulary);
  smaller.config_.vocab_size = static_cast<int>(kept.size());
  smaller.weights_ = std::make_shared<WeightStore>(whole.weights());

  WeightStore& weights = smaller.weights();
  std::map<std::pair<const std::byte*, std::string>, Weight> selected;  // so that tied tables stay tied
  for (const std::string name : kTokenTables) {
    const TensorName tensor{.name = name};
    if (!weights.has(tensor) || (name == "output.weight" && !whole.generates())) continue;
    const Weight table = weights.get(tensor);
    // Gemma 4's may be longer than the embedding.
    if (name != kTokenTables.back() || table.rows < vocabulary) weights.get(tensor, vocabulary, table.cols);
    const auto [entry, is_new] = selected.try_emplace({table.data, table.name});
    if (is_new) entry->second = select_rows(table, kept);
    weights.replace(tensor, entry->second);
  }
  return smaller;
}

}  // namespace scoria
