// What the attention kernels share: shapes, the causal window, and which tokens a workgroup serves.
#include "pointwise.glsl"

layout(constant_id = 60) const uint HEAD_DIM = 64;  // a multiple of 8
layout(constant_id = 61) const uint HEADS = 1;
layout(constant_id = 62) const uint KV_HEADS = 1;
layout(constant_id = 63) const float SCORE_SCALE = 1;
layout(constant_id = 64) const uint WINDOW = 0;
layout(constant_id = 65) const bool OUT_F16 = false;
layout(constant_id = 66) const uint QUERY_TOKENS = 1;  // per workgroup; divides TILE_TOKENS
layout(constant_id = 67) const uint SPLITS = 1;        // workgroups that share a query
layout(constant_id = 68) const float CAP = 0;
layout(constant_id = 69) const bool SINKS = false;

const uint POOL = WINDOW == 0 ? 0 : 1;

const uint QUERY_STRIDE = (HEADS * HEAD_DIM + 31) / 32 * 32;
const uint CACHE_STRIDE = (KV_HEADS * HEAD_DIM + 31) / 32 * 32;

// Below every score, and finite, so that differences of it are not NaN.
const float LOWEST = -1e30;
// Lower still, so that it has no weight even while a query has seen nothing else.
const float MASKED = -2e30;

layout(binding = 5) readonly buffer Sinks { float sinks[]; };
layout(binding = 4) writeonly buffer Out { vec4 out_quads[]; };
layout(binding = 4) writeonly buffer OutHalves { uvec2 out_halves[]; };

void store_output(uint row, uint head, uint quad, vec4 value) {
  uint index = (row * QUERY_STRIDE + head * HEAD_DIM) / 4 + quad;
  if (OUT_F16) out_halves[index] = pack_halves(value);
  else out_quads[index] = value;
}

bool sees(uint query_position, uint key_position) {
  return key_position <= query_position && (WINDOW == 0 || query_position - key_position < WINDOW);
}

// Consecutive tokens of one sequence.
struct Run {
  uint first_row;
  uint count;  // 0 if the step has no work for this workgroup
  uint first_position;
  uint last_position;
  uint first_key;  // the earliest position that one of them sees
  uint pages_at;
};

Run run_at(uint index) {
  Run run;
  if (QUERY_TOKENS == 1) {
    run.first_row = index;
    run.count = uint(index < step.token_count);
  } else {
    Stretch stretch = stretch_at(index, QUERY_TOKENS, TILE_TOKENS / QUERY_TOKENS);
    run.first_row = stretch.first_row;
    run.count = stretch.count;
  }
  run.first_position = step.tokens[run.first_row].position;
  run.last_position = run.first_position + run.count - 1;
  run.first_key = WINDOW == 0 ? 0 : run.first_position + 1 - min(run.first_position + 1, WINDOW);
  run.pages_at = step.tokens[run.first_row].pages_at[POOL];
  return run;
}

// The cache row of a page's first position.
uint page_start(Run run, uint page) {
  return step_words[run.pages_at + page] * PAGE_TOKENS;
}

// The cache row of a key in a block that starts at row `start` and position `first_key`. Cells past the last token may
// hold anything, NaN too, which no mask would hide, so such keys read the last token's again.
uint cache_row(Run run, uint start, uint first_key, uint key) {
  return start + min(key, run.last_position - first_key);
}

uint page_count(Run run) {
  return run.last_position / PAGE_TOKENS - run.first_key / PAGE_TOKENS + 1;
}

uint pages_per_split(Run run) {
  return (page_count(run) + SPLITS - 1) / SPLITS;
}

// Splits leave [token, head, split, HEAD_DIM / 4 + 1] vectors: the weighted sum, then the largest score and the total.
uint split_at(uint row, uint head, uint split) {
  return ((row * HEADS + head) * SPLITS + split) * (HEAD_DIM / 4 + 1);
}
