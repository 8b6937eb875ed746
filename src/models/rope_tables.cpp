#include "models/rope_tables.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/thread_pool.hpp"
#include "formats/model_settings.hpp"
#include "models/family.hpp"

namespace scoria::models {
namespace {

// Angles reach 1e5 radians, where f32 would keep only two decimals.
void fill_row(const std::vector<double>& frequencies, double magnitude, double position, float* out) {
  for (const double frequency : frequencies) {
    *out++ = static_cast<float>(magnitude * std::cos(position * frequency));
    *out++ = static_cast<float>(magnitude * std::sin(position * frequency));
  }
}

Weight make_table(const RopeConfig& rope, std::int64_t short_rows, std::int64_t long_rows) {
  constexpr std::int64_t kTaskRows = 1024;
  const std::int64_t rows = short_rows + long_rows;
  const std::int64_t cols = 2 * std::ssize(rope.frequencies);
  const std::int64_t tasks = rows / kTaskRows + 1;
  const auto table = std::make_shared<std::vector<float>>(rows * cols);
  ThreadPool pool(static_cast<int>(std::min<std::int64_t>(available_threads(), tasks)));
  pool.for_each(tasks, [&](std::int64_t task) {
    for (std::int64_t row = task * kTaskRows; row < std::min(rows, (task + 1) * kTaskRows); ++row) {
      const bool is_long = row >= short_rows;
      fill_row(is_long ? rope.long_frequencies : rope.frequencies, rope.magnitude,
               static_cast<double>(is_long ? row - short_rows : row), &(*table)[row * cols]);
    }
  });
  return {"rope", &weight_type("F32"), rows, cols, reinterpret_cast<const std::byte*>(table->data()), table};
}

}  // namespace

const Rope& RopeTables::get(RopeKind kind, int head_dim) {
  if (const auto found = tables_.find({kind, head_dim}); found != tables_.end()) return found->second;

  const RopeConfig config = read_rope(checkpoint_.settings(), checkpoint_.weights(), kind, head_dim);
  if (config.long_after < context_) long_after_ = config.long_after;
  const bool permuted = checkpoint_.settings().from_gguf() && checkpoint_.family().files.gguf_permutes_heads;
  return tables_[{kind, head_dim}] = {
             .table = long_after_ > 0 ? make_table(config, long_after_, context_) : make_table(config, context_, 0),
             .head_dim = head_dim,
             .pairing = permuted ? Rope::Pairing::adjacent : Rope::Pairing::halves,
         };
}

}  // namespace scoria::models
