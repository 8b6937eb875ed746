#pragma once

#include "selftest/reference/numbers.hpp"

namespace scoria::selftest {

// `in` is [tokens, cols], and `scores` [tokens, experts].
Table mix(const Mixture& mixture, const Table& in, const Table& scores, Arithmetic arithmetic);

}  // namespace scoria::selftest
