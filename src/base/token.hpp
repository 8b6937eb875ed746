#pragma once

#include <cstdint>

namespace scoria {

// An index into a model's vocabulary.
using TokenId = std::int32_t;

}  // namespace scoria
