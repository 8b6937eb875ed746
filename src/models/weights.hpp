// A checkpoint as a family sees it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "formats/checkpoint.hpp"
#include "graph/plan.hpp"

namespace scoria::models {

// The weights under one prefix, by the names of their modules: "attn_q" has "attn_q.weight" and maybe "attn_q.bias".
class Weights {
 public:
  explicit Weights(const Checkpoint& checkpoint, std::string prefix = "")
      : checkpoint_(&checkpoint), prefix_(std::move(prefix)) {}

  const ModelConfig& config() const { return checkpoint_->config(); }

  Weight matrix(std::string_view module, int rows, int cols) const;
  Weight scale(std::string_view module, int size) const;
  Weight bias(std::string_view module, int size) const;
  std::optional<Weight> optional_bias(std::string_view module, int size) const;

 private:
  const Checkpoint* checkpoint_;
  std::string prefix_;
};

struct Layer : Weights {
  int index = 0;
  const Rope& rope;  // without a table if the model has no RoPE
};

}  // namespace scoria::models
