#pragma once

#include "selftest/observe.hpp"
#include "selftest/scenario.hpp"
#include "selftest/selftest.hpp"

namespace scoria::selftest {

// Holds what a back end gave against the reference. The result has no name yet.
Result judge(const Scenario& scenario, const Observation& seen, Arithmetic arithmetic, bool int8_cache = false);

}  // namespace scoria::selftest
