// What `scoria bench` prints.
#pragma once

#include <string>

#include "api/benchmark.hpp"
#include "cli/json_output.hpp"

namespace scoria::cli {

// With one value for each option, a test's keys are at the top: prefill_tps, decode_tps. With lists, they are in
// "tests".
Json bench_json(const BenchmarkResult& result, const BenchmarkOptions& options);

std::string bench_text(const BenchmarkResult& result, const BenchmarkOptions& options);

}  // namespace scoria::cli
