// attention_coopmat2: flash attention for prefill, on workgroup-wide matrices.
//
// A workgroup serves one head for QUERY_TOKENS tokens, a page at a time. Row reductions keep the softmax in registers.
// Tensor layouts end at the last token, so cache cells past it read as zeros.
// Needs: an f16 cache, and shapes that the device's flexible matrices allow for THREADS.
#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_NV_cooperative_matrix2 : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_16bit_storage : require
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/attention.glsl"

layout(binding = 1) readonly buffer Queries { float queries[]; };
layout(binding = 2) readonly buffer Keys { float16_t keys[]; };
layout(binding = 3) readonly buffer Values { float16_t values[]; };
layout(binding = 4) writeonly buffer OutSingles { float out_singles[]; };
layout(binding = 4) writeonly buffer OutSingleHalves { float16_t out_single_halves[]; };

#define Matrix(type, rows, cols, use) coopmat<type, gl_ScopeWorkgroup, rows, cols, gl_MatrixUse##use>
#define PerKey Matrix(float, QUERY_TOKENS, PAGE_TOKENS, Accumulator)
#define PerDim Matrix(float, QUERY_TOKENS, HEAD_DIM, Accumulator)
#define Layout tensorLayoutNV<2, gl_CooperativeMatrixClampModeConstantNV>

// One head's columns of `count` rows, of which only the first `present` exist.
Layout head_rows(uint count, uint present, uint stride) {
  Layout rows = createTensorLayoutNV(2, gl_CooperativeMatrixClampModeConstantNV);
  rows = setTensorLayoutStrideNV(setTensorLayoutDimensionNV(rows, present, HEAD_DIM), stride, 1);
  return sliceTensorLayoutNV(rows, 0, count, 0, HEAD_DIM);
}

float mask(const in uint query, const in uint key, const in float score, const in uint first_position,
           const in uint first_key) {
  return sees(first_position + query, first_key + key) ? score : 2 * LOWEST;
}

float larger(const in float a, const in float b) {
  return max(a, b);
}

float add(const in float a, const in float b) {
  return a + b;
}

float either(const in float a, const in float b) {
  return a;
}

float larger_of(const in uint query, const in uint key, const in float a, const in float b) {
  return max(a, b);
}

float exponential(const in uint query, const in uint key, const in float x) {
  return exp2(x);
}

void main() {
  // Later tokens have more keys: start them first.
  Run run = run_at(push.rows - 1 - workgroup.y);
  if (run.count == 0) return;
  uint query_at = run.first_row * QUERY_STRIDE + workgroup.x * HEAD_DIM;
  Layout query_rows = head_rows(QUERY_TOKENS, run.count, QUERY_STRIDE);
  tensorViewNV<2, false, 1, 0> transposed = createTensorViewNV(2, false, 1, 0);

  PerDim sums;
  coopMatLoadTensorNV(sums, queries, query_at, query_rows);
  // Scores are in powers of two.
  Matrix(float16_t, QUERY_TOKENS, HEAD_DIM, A) q = Matrix(float16_t, QUERY_TOKENS, HEAD_DIM, A)(sums * (SCORE_SCALE * 1.44269504));
  sums = PerDim(0);
  PerKey largest = PerKey(LOWEST);
  PerKey totals = PerKey(0);  // by column, until the end

  [[dont_unroll]] for (uint page = run.first_key / PAGE_TOKENS; page <= run.last_position / PAGE_TOKENS; ++page) {
    uint first_key = page * PAGE_TOKENS;
    uint cache_at = page_start(run, page) * CACHE_STRIDE + workgroup.x / (HEADS / KV_HEADS) * HEAD_DIM;
    Layout cache_rows = head_rows(PAGE_TOKENS, min(PAGE_TOKENS, run.last_position + 1 - first_key), CACHE_STRIDE);

    Matrix(float16_t, HEAD_DIM, PAGE_TOKENS, B) k;
    coopMatLoadTensorNV(k, keys, cache_at, cache_rows, transposed);
    PerKey scores = coopMatMulAdd(q, k, PerKey(0));
    if (!sees(run.first_position, first_key + PAGE_TOKENS - 1) || !sees(run.last_position, first_key)) {
      coopMatPerElementNV(scores, scores, mask, run.first_position, first_key);
    }

    PerKey peak, fade, weights;
    coopMatReduceNV(peak, scores, gl_CooperativeMatrixReduceRowNV, larger);
    coopMatPerElementNV(peak, peak, larger_of, largest);
    coopMatPerElementNV(fade, largest - peak, exponential);
    coopMatPerElementNV(weights, scores - peak, exponential);
    largest = peak;
    totals = totals * fade + weights;

    PerDim wide_fade;
    coopMatReduceNV(wide_fade, fade, gl_CooperativeMatrixReduceRowNV, either);
    Matrix(float16_t, PAGE_TOKENS, HEAD_DIM, B) v;
    coopMatLoadTensorNV(v, values, cache_at, cache_rows);
    sums = coopMatMulAdd(Matrix(float16_t, QUERY_TOKENS, PAGE_TOKENS, A)(weights), v, sums * wide_fade);
  }

  PerDim total;
  coopMatReduceNV(total, totals, gl_CooperativeMatrixReduceRowNV, add);
  sums /= total;
  if (OUT_F16) {
    coopMatStoreTensorNV(Matrix(float16_t, QUERY_TOKENS, HEAD_DIM, Accumulator)(sums), out_single_halves, query_at, query_rows);
  } else {
    coopMatStoreTensorNV(sums, out_singles, query_at, query_rows);
  }
}
