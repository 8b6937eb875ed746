// The stage that rewrites text before it is split. All text here is valid UTF-8, and keeps its origin.
#pragma once

#include <span>

#include "text/marked_text.hpp"
#include "text/tokenizer/spec.hpp"

namespace scoria::normalization {

// Throws if the steps make the text many times as long.
MarkedText run(std::span<const Step> steps, MarkedText text);

}  // namespace scoria::normalization
