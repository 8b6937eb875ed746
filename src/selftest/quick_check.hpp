#pragma once

#include "selftest/observe.hpp"
#include "selftest/scenario.hpp"
#include "selftest/selftest.hpp"

namespace scoria::selftest {

// One small graph that takes each family of kernels once for a prompt and once for a token. It finds a driver that
// gets a kernel plainly wrong, in the time of one batch of compiles; run() looks much closer.
// The back end must be new, with a cache of kCache. Its errors pass through.
Result quick_check(Backend& backend, Arithmetic arithmetic, KernelNames names = KernelNames::unwanted);

// The same for the kernels that write and read an int8 cache, which the back end must have.
Result quick_check_int8_cache(Backend& backend, Arithmetic arithmetic, KernelNames names = KernelNames::unwanted);

}  // namespace scoria::selftest
