#pragma once

#include <memory>

#include "graph/backend.hpp"

namespace scoria::cpu {

struct Options {
  CacheShape cache;
  Precision precision = Precision::fast;
  int threads = 0;             // 0 takes every processor
  bool constant_time = false;  // as in EngineOptions
};

std::unique_ptr<Backend> make_backend(const Options& options);

}  // namespace scoria::cpu
