#include "models/experts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "models/blocks.hpp"

namespace scoria::models {
namespace {

// One projection of every expert: from a stack, "ffn_up_exps", or else from "ffn_up.0", "ffn_up.1" and so on.
std::vector<Linear> read_each(const Layer& w, std::string_view module, int count, std::int64_t out, int in) {
  std::vector<Linear> parts;
  parts.reserve(count);
  if (w.has(fmt::format("{}.0", module))) {
    for (int i = 0; i < count; ++i) parts.push_back({w.matrix(fmt::format("{}.{}", module, i), out, in)});
    return parts;
  }
  const std::string stack = fmt::format("{}_exps", module);
  const Weight weights = w.matrix(stack, count * out, in);
  const std::optional<Weight> biases = w.bias(stack, count, out);
  for (int i = 0; i < count; ++i) {
    parts.push_back({weights.slice_rows(i * out, out)});
    if (biases) parts.back().bias = biases->slice_rows(i, 1);
  }
  return parts;
}

}  // namespace

int count_experts(const Settings& settings) {
  return settings.integer(kExperts, 0, kMaxExperts).value_or(0);
}

Mixture read_mixture(const Layer& w) {
  const Settings& settings = w.settings();
  const int count = settings.size(kExperts, kMaxExperts);
  Mixture mixture{.chosen = settings.size(kChosenExperts, std::min(count, kMaxChosenExperts))};
  const int width = w.config().width;
  const std::optional<int> own_width = settings.layer_size(kExpertWidth, w.index, kMaxWidth);
  const int hidden = own_width ? *own_width : ffn_width(w);

  // Only GGUF has separate stacks, so in another file the fused one is what is missing.
  const bool fused = settings.from_gguf() ? w.has("ffn_gate_up_exps") : !w.has("ffn_gate.0");
  const std::vector<Linear> gates =
      read_each(w, fused ? "ffn_gate_up" : "ffn_gate", count, fused ? 2 * hidden : hidden, width);
  const std::vector<Linear> ups = fused ? gates : read_each(w, "ffn_up", count, hidden, width);
  const std::vector<Linear> downs = read_each(w, "ffn_down", count, width, hidden);
  for (int i = 0; i < count; ++i) {
    const Linear gate = gates[i].slice(0, hidden);
    const Linear up = ups[i].slice(fused ? hidden : 0, hidden);
    mixture.experts.push_back({gate.weight, up.weight, downs[i].weight, gate.bias, up.bias, downs[i].bias});
  }
  return mixture;
}

Tensor score_experts(Tensor x, const Layer& w) {
  return project(x, w, "ffn_gate_inp", w.settings().size(kExperts, kMaxExperts));
}

}  // namespace scoria::models
