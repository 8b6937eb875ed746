// How large a model's cache and steps are, for given sizes.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/fit.hpp"
#include "engine/load_options.hpp"

namespace scoria {

CacheLayout cache_layout_of(const Model& model);

int choose_step_tokens(std::optional<int> requested, bool is_gpu);

// With room for any one of `batches` too.
CacheShape cache_for(const CacheLayout& layout, const Sizes& sizes, std::span<const Batch> batches);

// The last chunk of a prompt, and an earlier one, which has no outputs. By role, replies have kernels of their own.
std::vector<StepShape> largest_shapes(const CacheLayout& layout, int sequences, Logits logits);

// The largest step of so many replies with their drafts.
StepShape checking_shape(const CacheLayout& layout, int sequences);

}  // namespace scoria
