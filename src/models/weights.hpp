// A checkpoint as a family sees it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "formats/model_settings.hpp"
#include "graph/graph.hpp"
#include "models/checkpoint.hpp"

namespace scoria::models {

class RopeTables;

struct Linear {
  Weight weight;  // [out, in]
  std::optional<Weight> bias;

  Tensor operator()(Tensor x) const { return bias ? linear(x, weight) + *bias : linear(x, weight); }

  // The part that gives `count` of the outputs. It shares the bytes.
  Linear slice(std::int64_t first, std::int64_t count) const;
};

// The model's own weights or those of one layer, by GGUF's names. The module "attn_q" has the tensor "attn_q.weight",
// and maybe "attn_q.bias". A getter throws if the tensor is missing or has another shape.
class Weights {
 public:
  explicit Weights(const Checkpoint& checkpoint, std::optional<int> layer = std::nullopt)
      : checkpoint_(&checkpoint), layer_(layer) {}

  const ModelConfig& config() const { return checkpoint_->config(); }
  const Settings& settings() const { return checkpoint_->settings(); }
  bool is_pruned() const { return checkpoint_->kept_tokens().is_pruned(); }

  Weight tensor(std::string_view name, std::int64_t rows, std::int64_t cols) const;

  bool has(std::string_view module) const;
  Weight matrix(std::string_view module, std::int64_t rows, std::int64_t cols) const;
  Weight vector(std::string_view module, int size) const { return matrix(module, 1, size); }
  Weight first_row(std::string_view module, int size) const;  // of a matrix with any number of rows
  std::optional<Weight> bias(std::string_view module, std::int64_t rows, std::int64_t cols) const;
  Linear linear(std::string_view module, int out, int in) const {
    return {matrix(module, out, in), bias(module, 1, out)};
  }

  // Calls `make` only once for each name, so that what it computes keeps its address.
  Weight derive(std::string_view name, const std::function<Weight()>& make) const;
  // Files may hold the module, though it has no effect.
  void ignore(std::string_view module) const;

 private:
  const Checkpoint* checkpoint_;
  std::optional<int> layer_;
};

struct Layer : Weights {
  int index;
  int context;  // graphs use the positions below it
  RopeTables& ropes;
  std::optional<Tensor> side_input;  // the same for all layers

  // In a stack that has `period` - 1 layers of one kind and then one of another, whether this is of the latter.
  bool ends_period(int period) const { return (index + 1) % period == 0; }
};

}  // namespace scoria::models
