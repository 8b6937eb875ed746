// Mixtures of experts. Scores are exact in f16 or far apart, so that no rounding can change which experts are chosen.
#include <algorithm>
#include <numeric>

#include "selftest/cases.hpp"

namespace scoria::selftest {
namespace {

struct Sizes {
  int experts;
  int chosen;
  int cols;
  int hidden;
};

struct Types {
  std::string_view gate;
  std::string_view up;
  std::string_view down;
};

// Every expert's matrices are apart, as in safetensors.
Mixture separate_experts(Scenario& s, Sizes sizes, Types types) {
  Mixture mixture{.chosen = sizes.chosen};
  for (int index = 0; index < sizes.experts; ++index) {
    mixture.experts.push_back({.gate = s.matrix(types.gate, sizes.hidden, sizes.cols),
                               .up = s.matrix(types.up, sizes.hidden, sizes.cols),
                               .down = s.matrix(types.down, sizes.cols, sizes.hidden)});
  }
  return mixture;
}

// They are slices of three tensors, as in GGUF.
Mixture stacked_experts(Scenario& s, Sizes sizes, Types types) {
  const Weight gates = s.matrix(types.gate, sizes.experts * sizes.hidden, sizes.cols);
  const Weight ups = s.matrix(types.up, sizes.experts * sizes.hidden, sizes.cols);
  const Weight downs = s.matrix(types.down, sizes.experts * sizes.cols, sizes.hidden);
  Mixture mixture{.chosen = sizes.chosen};
  for (std::int64_t index = 0; index < sizes.experts; ++index) {
    mixture.experts.push_back({.gate = gates.slice_rows(index * sizes.hidden, sizes.hidden),
                               .up = ups.slice_rows(index * sizes.hidden, sizes.hidden),
                               .down = downs.slice_rows(index * sizes.cols, sizes.cols)});
  }
  return mixture;
}

// For each token, the multiples of `gap` around 0 in an order of its own: [kVocabulary, experts].
std::vector<float> distinct_scores(Scenario& s, int experts, float gap) {
  std::vector<float> scores;
  std::vector<int> ranks(experts);
  std::iota(ranks.begin(), ranks.end(), -experts / 2);
  for (int token = 0; token < kVocabulary; ++token) {
    for (int left = experts; left > 0; --left) {
      std::swap(ranks[s.below(left)], ranks[left - 1]);
      scores.push_back(static_cast<float>(ranks[left - 1]) * gap);
    }
  }
  return scores;
}

void set_mixture(Scenario& s, const Mixture& mixture, const std::vector<float>& scores) {
  const Weight table = f32_weight(static_cast<int>(mixture.experts.size()), scores);
  const auto cols = static_cast<int>(mixture.experts.front().gate.cols);
  s.set_graph([=](Graph& g) {
    const Tensor x = input(g, cols);
    g.keep(mix_experts(x, embed_tokens(g, table), mixture));
  });
}

// A whole block, whose router and experts read one norm. The router picks out the first columns, which hold scores.
void block(Scenario& s, Sizes sizes, Types types) {
  const Mixture mixture = separate_experts(s, sizes, types);
  const Norm norm = s.norm(Norm::Kind::rms, sizes.cols);
  const std::vector<float> scale = norm.scale->decode();
  const std::vector<float> scores = distinct_scores(s, sizes.experts, 0.5F);
  const auto experts = static_cast<std::size_t>(sizes.experts);
  std::vector<float> rows = s.normal(std::size_t{kVocabulary} * sizes.cols, 0.5F);
  std::vector<float> picks(experts * sizes.cols);
  for (std::size_t expert = 0; expert < experts; ++expert) {
    picks[expert * sizes.cols + expert] = 1 / scale[expert];
    for (std::size_t token = 0; token < kVocabulary; ++token) {
      rows[token * sizes.cols + expert] = scores[token * experts + expert];
    }
  }
  s.set_graph([=, table = f32_weight(sizes.cols, rows), router = f32_weight(sizes.cols, picks)](Graph& g) {
    const Tensor x = embed_tokens(g, table);
    const Tensor normed = normalize(x, norm);
    g.keep(x + mix_experts(normed, linear(normed, router), mixture));
  });
  s.add_chat_steps();
}

// The biases are large, so that many gates and factors meet the clamps.
void clamped(Scenario& s) {
  constexpr Sizes kSizes{.experts = 8, .chosen = 4, .cols = 96, .hidden = 160};
  Mixture mixture = stacked_experts(s, kSizes, {"Q4_0", "Q4_0", "Q4_0"});
  mixture.activation = Activation::clamped_silu;
  for (Expert& expert : mixture.experts) {
    expert.gate_bias = f32_weight(kSizes.hidden, s.normal(kSizes.hidden, 6));
    expert.up_bias = f32_weight(kSizes.hidden, s.normal(kSizes.hidden, 6));
    expert.down_bias = f32_weight(kSizes.cols, s.normal(kSizes.cols, 12));
  }
  set_mixture(s, mixture, distinct_scores(s, kSizes.experts, 0.25F));
  s.add_chat_steps();
}

void scaled_gelu(Scenario& s) {
  constexpr Sizes kSizes{.experts = 128, .chosen = 8, .cols = 64, .hidden = 32};
  Mixture mixture = stacked_experts(s, kSizes, {"Q8_0", "F16", "Q8_0"});
  mixture.activation = Activation::gelu;
  mixture.expert_scales = f32_weight(kSizes.experts, s.normal(kSizes.experts, 0.5F, 1));
  set_mixture(s, mixture, distinct_scores(s, kSizes.experts, 0.0625F));
  s.add_chat_steps();
}

// The weights of the chosen sum to well below 1.
void not_renormalized(Scenario& s) {
  constexpr Sizes kSizes{.experts = 256, .chosen = 8, .cols = 36, .hidden = 20};
  Mixture mixture = stacked_experts(s, kSizes, {"F32", "F32", "F32"});
  mixture.renormalize = false;
  set_mixture(s, mixture, distinct_scores(s, kSizes.experts, 0.0625F));
  s.add_chat_steps();
}

// Three levels among many experts, around numbers whose exponential overflows or vanishes.
void ties(Scenario& s) {
  constexpr Sizes kSizes{.experts = 72, .chosen = kMaxChosenExperts, .cols = 36, .hidden = 20};
  std::vector<float> scores;
  for (int token = 0; token < kVocabulary; ++token) {
    const int base = (token % 3 - 1) * 200;
    for (int expert = 0; expert < kSizes.experts; ++expert) scores.push_back(static_cast<float>(base + s.below(3)));
  }
  set_mixture(s, stacked_experts(s, kSizes, {"F32", "F32", "F32"}), scores);
  s.add_chat_steps();
}

// One expert takes every token of a full chunk, and the first and the last take none.
void lopsided(Scenario& s) {
  constexpr Sizes kSizes{.experts = 8, .chosen = 2, .cols = 96, .hidden = 160};
  std::vector<float> scores = distinct_scores(s, kSizes.experts, 0.25F);
  for (std::size_t first = 0; first < scores.size(); first += kSizes.experts) {
    scores[first] = scores[first + kSizes.experts - 1] = -2;
    scores[first + 3] = 1;
  }
  set_mixture(s, stacked_experts(s, kSizes, {"Q4_0", "Q4_0", "Q4_0"}), scores);
  s.add_step(kFullChunk, {{0, 512}});
  s.add_step(kFullChunk, {{1, 64}, {0, 65}});
}

}  // namespace

void add_expert_cases(Cases& cases) {
  add_fused_and_separate(cases, "experts/block/BF16", [](Scenario& s) {
    block(s, {.experts = 6, .chosen = 2, .cols = 100, .hidden = 44}, {"BF16", "BF16", "BF16"});
  });
  cases.push_back({"experts/block/Q4_K", [](Scenario& s) {
                     block(s, {.experts = 3, .chosen = 1, .cols = 256, .hidden = 256}, {"Q4_K", "Q4_K", "Q6_K"});
                   }});
  cases.push_back({"experts/biases-clamped", clamped});
  cases.push_back({"experts/128-scaled-gelu", scaled_gelu});
  cases.push_back({"experts/256-not-renormalized", not_renormalized});
  cases.push_back({"experts/ties", ties});
  cases.push_back({"experts/lopsided-512-tokens", lopsided});
}

}  // namespace scoria::selftest
