// Checks a back end's kernels against f64 arithmetic, on small graphs with seeded data.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/backend.hpp"
#include "graph/device_info.hpp"

namespace scoria::selftest {

// The coarsest rounding that a back end is allowed. The bounds follow from it.
enum class Arithmetic : std::uint8_t {
  f32,
  f16_cache,  // f32, but keys and values are stored in f16
  reduced,    // f16 operands and values; int8 activations, in blocks of 16, against quantized weights
};

constexpr Arithmetic arithmetic_of(Tier tier, Precision precision) {
  if (precision == Precision::exact) return Arithmetic::f32;
  return tier == Tier::fp32 ? Arithmetic::f16_cache : Arithmetic::reduced;
}

// The cases whose names start so ask for CacheShape::int8, unless the precision is exact.
inline constexpr std::string_view kInt8Cases = "int8-cache/";

struct Subject {
  std::function<std::unique_ptr<Backend>(const CacheShape&, Precision)>
      make_backend;  // called once for each kind of cache
  Precision precision = Precision::exact;
  Arithmetic arithmetic = Arithmetic::f32;
};

struct Result {
  std::string name;
  // The largest difference from the reference, relative to the largest number of its row. It is infinite after a NaN,
  // a wrong token or an exception.
  double error = 0;
  double bound = 0;
  std::string detail;  // where that error is
  std::vector<std::string> kernels;

  bool passed() const { return error <= bound; }
};

// The cases whose name contains `filter`, in any letter case. Names read like "product/Q4_K/tiled".
std::vector<std::string> case_names(std::string_view filter = {});

// Runs those cases on the subject. `report` hears of each as it ends.
std::vector<Result> run(const Subject& subject, std::string_view filter = {},
                        const std::function<void(const Result&)>& report = {});

// The same for any choice of cases, by their whole names.
std::vector<Result> run_named(const Subject& subject, std::span<const std::string> names,
                              const std::function<void(const Result&)>& report = {});

}  // namespace scoria::selftest
