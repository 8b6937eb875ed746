// A step as kernels read it. GLSL twin: shaders/include/step.glsl.
#pragma once

#include <cstdint>
#include <span>

#include "graph/step.hpp"

namespace scoria::vulkan {

// Prefill attention takes a sequence's tokens in tiles of at most this many.
inline constexpr int kTileTokens = 64;

// The most that a step can have.
int max_spans(const StepShape& shape, int sequences);
int max_tiles(const StepShape& shape, int sequences);

// Room for any step of this shape.
std::size_t max_step_words(const StepShape& shape, int sequences, bool samples);

// `results_at` is where the sampler is to put the step's tokens. Allocates nothing.
void write_step(const Step& step, bool samples, std::uint32_t results_at, std::span<std::uint32_t> words);

// Copies the step in the first half of `words` to the second, but with every token at the last position of its span.
// The device then takes in both.
void add_twin_at_span_ends(const Step& step, std::span<std::uint32_t> words);

}  // namespace scoria::vulkan
