// One token of each recurrence. All update `state`, which is empty at the start of a sequence.
#pragma once

#include "selftest/reference/numbers.hpp"

namespace scoria::selftest {

Row convolve_token(const op::Convolve& op, const Row& in, Table& state);
Row delta_token(const DeltaNet& net, const Row& qkv, const Row& decay, const Row& strength, Table& state);
Row scan_token(const op::SelectiveScan& op, const Row& in, const Row& interval, const Row& write, const Row& read,
               Table& state);

}  // namespace scoria::selftest
