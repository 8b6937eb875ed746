#include "server/editors/sampler_chain.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <utility>

#include "engine/host_sampler.hpp"

namespace scoria::server {
namespace {

struct Candidate {
  TokenId token;
  double log_weight;  // the largest is near 0

  double weight() const { return std::exp(log_weight); }
};

using Candidates = std::vector<Candidate>;  // never empty, and the likeliest first

double total_weight(const Candidates& candidates) {
  double sum = 0;
  for (const Candidate& candidate : candidates) sum += candidate.weight();
  return sum;
}

void sort_likeliest(Candidates& candidates, std::size_t count) {
  const auto kept = static_cast<std::ptrdiff_t>(std::min(count, candidates.size()));
  std::ranges::partial_sort(candidates, candidates.begin() + kept, std::greater{}, &Candidate::log_weight);
  candidates.erase(candidates.begin() + kept, candidates.end());
  const double top = candidates.front().log_weight;
  for (Candidate& candidate : candidates) candidate.log_weight -= top;
}

void keep_nucleus(float top_p, Candidates& candidates) {
  double missing = top_p * total_weight(candidates);
  std::size_t count = 0;
  while (count < candidates.size() && (count == 0 || missing > 0)) missing -= candidates[count++].weight();
  candidates.resize(count);
}

void apply_temperature(float temperature, Candidates& candidates) {
  if (temperature == 0) return candidates.resize(1);
  for (Candidate& candidate : candidates) candidate.log_weight /= temperature;
}

// Where one token's text begins another's, the two agree on what comes next, and the likelier takes both weights.
void pool_prefixes(const Tokenizer& tokenizer, Candidates& candidates) {
  Candidates pooled;
  std::vector<std::string> texts;
  for (const Candidate& candidate : candidates) {
    std::string text = tokenizer.is_control(candidate.token) ? "" : tokenizer.token_bytes(candidate.token);
    const auto likelier = std::ranges::find_if(texts, [&](const std::string& other) {
      return !text.empty() && !other.empty() && (text.starts_with(other) || other.starts_with(text));
    });
    if (likelier == texts.end()) {
      pooled.push_back(candidate);
      texts.push_back(std::move(text));
    } else {
      Candidate& pool = pooled[likelier - texts.begin()];
      pool.log_weight = std::log(pool.weight() + candidate.weight());
    }
  }
  candidates = std::move(pooled);
}

// Ends a suggestion as soon as the model is unsure of it. The thresholds are llama.cpp's.
void keep_confident(const SamplerChain& chain, Candidates& candidates) {
  constexpr double kEndBias = 3;
  constexpr double kLeastShare = 0.2;
  const auto is_text = [&](const Candidate& one) { return std::ranges::count(chain.ends, one.token) == 0; };
  const auto drop_text_below = [&](double share) {
    const double least = share * total_weight(candidates);
    std::erase_if(candidates, [&](const Candidate& one) { return is_text(one) && one.weight() < least; });
    return static_cast<double>(std::ranges::count_if(candidates, is_text));
  };
  Candidates ends = candidates;
  std::erase_if(ends, is_text);
  const double end_weight = total_weight(ends);
  if (kEndBias * end_weight * static_cast<double>(candidates.size()) > total_weight(candidates) - end_weight) {
    candidates = std::move(ends);
    return;
  }
  const Candidate fallback{chain.ends.empty() ? candidates.front().token : chain.ends.front(), 0};
  pool_prefixes(chain.tokenizer, candidates);
  const double texts = drop_text_below(kLeastShare);
  if (texts > 0) drop_text_below(1 / (texts + 1));
  if (texts == 0 || candidates.empty()) candidates = {fallback};
}

}  // namespace

void SamplerChain::operator()(std::span<float> logits) const {
  if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); })) return;  // the draw reports that
  Candidates candidates;
  candidates.reserve(logits.size());
  for (TokenId token = 0; token < std::ssize(logits); ++token) candidates.push_back({token, logits[token]});
  const auto kept_by_top_k = top_k > 0 ? static_cast<std::size_t>(top_k) : logits.size();
  sort_likeliest(candidates, !steps.empty() && steps.front() == Step::top_k ? kept_by_top_k : logits.size());
  for (const Step step : steps) {
    switch (step) {
      case Step::top_k: candidates.resize(std::min(kept_by_top_k, candidates.size())); break;
      case Step::top_p: keep_nucleus(top_p, candidates); break;
      case Step::min_p: std::erase_if(candidates, [&](const Candidate& one) { return one.weight() < min_p; }); break;
      case Step::temperature: apply_temperature(temperature, candidates); break;
      case Step::infill:
        keep_confident(*this, candidates);
        sort_likeliest(candidates, candidates.size());
        break;
    }
  }
  std::ranges::fill(logits, kForbiddenLogit);
  for (const auto& [token, log_weight] : candidates) {
    logits[token] = static_cast<float>(std::max<double>(log_weight, kForbiddenLogit));
  }
}

}  // namespace scoria::server
