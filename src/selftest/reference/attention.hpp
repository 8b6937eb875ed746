#pragma once

#include "selftest/reference/numbers.hpp"

namespace scoria::selftest {

// One token's attention. `keys` and `values` have a row for each position of its sequence, up to its own.
Row attend(const op::Attention& op, const Row& queries, std::span<const Row> keys, std::span<const Row> values,
           Arithmetic arithmetic);

}  // namespace scoria::selftest
