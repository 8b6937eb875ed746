#pragma once

#include <memory>

#include "graph/eager.hpp"

namespace scoria::cpu {

// `threads` is as in ThreadPool. None of them is the caller's.
std::unique_ptr<eager::Device> make_eager_device(int threads);

}  // namespace scoria::cpu
