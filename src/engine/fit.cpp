#include "engine/fit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/display.hpp"

namespace scoria {

const Fit::Share* Fit::first_misfit() const {
  const auto misfit =
      std::ranges::find_if(shares, [](const Share& share) { return share.is_limited && !share.footprint.fits(); });
  return misfit == shares.end() ? nullptr : &*misfit;
}

std::int64_t Fit::spare_bytes() const {
  std::int64_t spare = 0;
  for (const Share& share : shares) spare += share.is_limited ? share.spare_bytes() : 0;
  return spare;
}

std::vector<std::string> describe_shares(const Fit& fit) {
  std::vector<std::string> lines;
  lines.reserve(fit.shares.size());
  for (const auto& [backend, footprint, is_limited] : fit.shares) {
    lines.push_back(fmt::format("{} takes {} of {}: {} of weights, {} of cache and {} of working memory.", backend,
                                human_size(footprint.total()), human_size(footprint.available),
                                human_size(footprint.weights), human_size(footprint.cache),
                                human_size(footprint.working)));
  }
  return lines;
}

std::vector<std::string> describe_concessions(const Fit& fit) {
  const Sizes& wanted = fit.wanted;
  const Sizes& sizes = fit.sizes;
  const int layers = fit.planner.model.config().layers;
  std::vector<std::string> lines;
  const auto note = [&](int Sizes::* size, std::string line) {
    if (sizes.*size != wanted.*size) lines.push_back(std::move(line));
  };
  note(&Sizes::host_layers,
       fmt::format("{} of {} layers run on the CPU, at its speed. A smaller model or quantization would be faster.",
                   sizes.host_layers, layers));
  if (sizes.host_experts > sizes.host_layers) {
    note(&Sizes::host_experts,
         fmt::format("The experts of {} of {} layers run on the CPU, at its speed.", sizes.host_experts, layers));
  }
  note(&Sizes::context,
       fmt::format("The context is {} tokens, not {}. --context fixes it.", sizes.context, wanted.context));
  note(&Sizes::int8_cache, "Keys and values are kept as int8, which costs a little accuracy. --kv f16 prevents that.");
  note(&Sizes::sequences,
       fmt::format("Replies run {} at a time, not {}. Others wait.", sizes.sequences, wanted.sequences));
  note(&Sizes::contexts, fmt::format("The cache holds {} tokens, not {}, so fewer chats stay in it.",
                                     sizes.contexts * sizes.context, wanted.contexts * wanted.context));
  note(&Sizes::step_tokens,
       fmt::format("Prompts run in chunks of {} tokens, since longer ones do not fit the device.", sizes.step_tokens));
  if (sizes.host_layers == 0) {
    note(&Sizes::host_embedding, "The embedding table stays in host memory, which costs a little speed.");
  }
  return lines;
}

}  // namespace scoria
