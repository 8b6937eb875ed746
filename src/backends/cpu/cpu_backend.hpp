#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/backend.hpp"

namespace scoria::cpu {

struct Options {
  CacheShape cache;
  Precision precision = Precision::fast;
  int threads = 0;             // 0 takes one for each core
  bool constant_time = false;  // as in EngineOptions
  std::string kernels;         // one of kernel_names(); empty takes default_kernels()
  // The most weights to bring into memory; by default memory_for_models(). The others stay in their files, which the
  // system can page, and give the same bits more slowly.
  std::optional<std::uint64_t> resident_bytes;
};

// The sets of kernels that this processor can run, from the scalar reference up to the fastest.
std::vector<std::string_view> kernel_names();

// The one that SCORIA_CPU_KERNELS names, or else the fastest.
std::string_view default_kernels();

std::unique_ptr<Backend> make_backend(const Options& options);

}  // namespace scoria::cpu
