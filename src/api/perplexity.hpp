// How well a model predicts a text, and how far it strays from another model. docs/cli.md defines the windows.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <scoria/options.hpp>
#include <string>
#include <string_view>

namespace scoria {

struct PerplexityResult {
  struct Comparison {
    double perplexity = 0;           // of the reference
    double kl_divergence = 0;        // KL(reference || model), in nats a token
    double top_token_agreement = 0;  // the share of positions at which both find the same token likeliest
  };

  std::string device;
  int context = 0;
  std::int64_t windows = 0;
  std::int64_t tokens = 0;  // those that were predicted
  double perplexity = 0;
  std::optional<Comparison> comparison;
};

// Gets the result so far, and the number of tokens that there will be in the end.
using PerplexityProgress = std::function<void(const PerplexityResult& so_far, std::int64_t all_tokens)>;

// `options.context` is the window. Both models are in memory at once, and the logits of one step.
PerplexityResult measure_perplexity(const std::filesystem::path& model,
                                    const std::optional<std::filesystem::path>& reference, std::string_view text,
                                    const EngineOptions& options, const PerplexityProgress& progress);

}  // namespace scoria
