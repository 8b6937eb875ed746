// The innermost loops, once for each instruction set. They run on one thread and allocate nothing. What they give for a
// token does not depend on the tokens beside it, but may differ between sets in the last bits.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "backends/cpu/kernels/layouts.hpp"
#include "backends/cpu/matrix.hpp"
#include "graph/plan.hpp"

namespace scoria::cpu {

inline constexpr std::array<std::string_view, 3> kFloatTypes{"F32", "F16", "BF16"};

// Rows of one of those types, as a file has them.
struct FloatRows {
  const std::byte* data;
  std::int64_t rows;
};

// Where one token's keys or values go.
struct CachePlace {
  CacheType type;
  bool keys;
  std::byte* strip;  // that of the first column
  int position;      // in the page
};

// Attention takes positions in segments that start at multiples of this, and merges them in order.
inline constexpr int kSegmentPages = 2;
inline constexpr int kSegmentTokens = kSegmentPages * kPageTokens;

// A query's attention over one segment.
struct Glance {
  int first;    // the positions that it sees, counted from the segment's start
  int end;      // if it sees none, its results mean nothing
  float top;    // a result: the largest score
  float total;  // a result: the sum of exp(score - top)
};

// One KV head in one segment, and the queries that read it.
struct Segment {
  CacheType type;
  std::array<const std::byte*, kSegmentPages> keys;  // the head's first strip in each page; null if no query sees it
  std::array<const std::byte*, kSegmentPages> values;
  int first_col;  // of the head, in that strip
  float cap;
  Matrix queries;  // [queries, head_dim], scaled
  Glance* glances;
  Matrix sums;  // a result: [queries, columns of the head's strips], the values weighted by exp(score - top)
};

// One token's part in Kernels::delta_cols columns of one head.
struct DeltaStep {
  std::span<const float> query;  // [key_dim]
  std::span<const float> key;
  std::span<const float> value;  // those columns, or fewer at the head's end
  float retention;
  float strength;
  float* state;  // [key_dim, delta_cols]
  float* out;    // as `value`
};

// One token's part in some columns of a selective scan.
struct ScanStep {
  const float* in;
  const float* interval;  // after softplus
  const float* write;     // [size]
  const float* read;
  const float* rates;  // as `state`
  Matrix state;        // [size, columns]
  float* out;          // is added to
};

struct Kernels {
  std::string_view name;
  int panel_rows;
  int delta_cols;

  // `x` is whole groups. `rest`, if not null, gets what rounding has lost.
  void (*quantize)(std::span<const float> x, Group* out, float* rest);
  // out[token, row] = x[token] . weights[row]. By index into kPanelFormats, and into kFloatTypes.
  std::array<void (*)(const Panels& weights, const GroupRows& x, const Matrix& out), kPanelFormats.size()> multiply;
  std::array<void (*)(FloatRows weights, const Matrix& x, const Matrix& out), kFloatTypes.size()> multiply_floats;

  // One row of the first panel, with the bits that its file's decoder gives.
  std::array<void (*)(const Panels& weights, int row, float* out), kPanelFormats.size()> decode_row;

  void (*store_in_cache)(std::span<const float> x, const CachePlace& place);
  void (*attend)(const Segment& segment);
  void (*delta_step)(const DeltaStep& step);
  void (*scan_step)(const ScanStep& step);

  // These work in place. `other` is as long as `x`.
  void (*add)(std::span<float> x, const float* other);
  void (*multiply_by)(std::span<float> x, const float* other);
  void (*add_product)(std::span<float> x, const float* left, const float* right);
  void (*blend)(std::span<float> x, float kept, const float* other, float added);  // x * kept + other * added
  void (*scale)(std::span<float> x, float factor);
  void (*soft_cap)(std::span<float> x, float cap);
  void (*activate)(std::span<float> x, Activation activation, const float* up);  // times `up`, if not null
  void (*standardize)(std::span<float> x, Norm::Kind kind, float eps);
  void (*rotate)(float* head, std::span<const float> turns, Rope::Pairing pairing);

  // The largest of each `run` numbers. Returns whether all numbers are finite.
  bool (*find_maxima)(std::span<const float> x, std::size_t run, float* maxima);
};

// Those that this processor can run, from the scalar reference up to the fastest.
std::span<const Kernels* const> usable_kernels();

// Each exists only in a build for its architecture.
extern const Kernels kScalarKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;
extern const Kernels kNeonKernels;

}  // namespace scoria::cpu
