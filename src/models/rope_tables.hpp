#pragma once

#include <map>
#include <utility>

#include "formats/rope_config.hpp"
#include "graph/plan.hpp"
#include "models/checkpoint.hpp"

namespace scoria::models {

// A model's tables of angles for the positions below `context`, each made when first asked for.
class RopeTables {
 public:
  RopeTables(Checkpoint checkpoint, int context) : checkpoint_(std::move(checkpoint)), context_(context) {}

  const Rope& get(RopeKind kind, int head_dim);

  // Under LongRoPE a table has this many rows for short sequences, then a row for each position of a long one. It is 0
  // if no sequence within the context is long.
  int long_after() const { return long_after_; }

 private:
  Checkpoint checkpoint_;
  int context_;
  int long_after_ = 0;
  std::map<std::pair<RopeKind, int>, Rope> tables_;
};

}  // namespace scoria::models
