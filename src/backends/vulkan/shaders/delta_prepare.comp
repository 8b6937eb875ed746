// delta_prepare: the record of each chunk and head, for delta_chunks. delta_records.glsl has the algebra.
//
// Workgroup x takes one chunk. The triangular system is solved in f32, a thread to a column.
// Needs: THREADS == 4 * CHUNK; 32 divides KEY_DIM.
#version 460
#define READS_GATES
#include "include/common.glsl"
#include "include/coopmat.glsl"
#include "include/step.glsl"
#include "include/delta.glsl"
#include "include/delta_records.glsl"

layout(binding = 6) writeonly buffer Records { uvec4 records[]; };

const uint OWN = OCTETS / 4;  // four threads share a token
const uint PITCH = OCTETS + 1;
const uint DOTS_PITCH = CHUNK / 4 + 1;

shared uvec4 staged[2 * CHUNK * PITCH];      // normalized, as f16: queries, then keys
shared vec4 dots[2 * CHUNK * DOTS_PITCH];    // q . k, then k . k; later P, then A
shared vec2 square_parts[THREADS];
shared float log_decays[CHUNK];
shared float sums_of_logs[CHUNK];  // G
shared float token_strengths[CHUNK];

#define token (thread / 4)
#define quarter (thread % 4)

uvec4 halves_of(vec4 low, vec4 high) {
  return uvec4(pack_halves(low), pack_halves(high));
}

void stage_queries_and_keys(Stretch chunk, uint record) {
  uint row = chunk.first_row + min(token, chunk.count - 1);
  vec4 own[2][2 * OWN];
  vec2 squares = vec2(0);
  [[unroll]] for (uint which = QUERY; which <= KEY; ++which) {
    [[unroll]] for (uint i = 0; i < 2 * OWN; ++i) {
      own[which][i] = qkv[qkv_row(row) + head_start(which) + i / 2 * 8 + 2 * quarter + i % 2];
      squares[which] += dot(own[which][i], own[which][i]);
    }
  }
  square_parts[thread] = squares;
  vec4 gates = load_gates(row);
  if (quarter == 0) {
    log_decays[token] = token < chunk.count ? log_decay_of(gates) : 0;
    token_strengths[token] = token < chunk.count ? strength_of(gates) : 0;
  }
  barrier();

  float sum_of_logs = 0;
  [[unroll]] for (uint i = 0; i < CHUNK; ++i) sum_of_logs += i <= token ? log_decays[i] : 0;
  if (quarter == 0) sums_of_logs[token] = sum_of_logs;
  squares = vec2(L2_EPS);
  [[unroll]] for (uint i = 0; i < 4; ++i) squares += square_parts[4 * token + i];
  vec2 factors = inversesqrt(squares);
  float faded = factors[QUERY] * exp(sum_of_logs);
  [[unroll]] for (uint i = 0; i < OWN; ++i) {
    uint octet = 4 * i + quarter;
    uvec4 keys = halves_of(factors[KEY] * own[KEY][2 * i], factors[KEY] * own[KEY][2 * i + 1]);
    staged[token * PITCH + octet] = halves_of(factors[QUERY] * own[QUERY][2 * i], factors[QUERY] * own[QUERY][2 * i + 1]);
    staged[(CHUNK + token) * PITCH + octet] = keys;
    records[record + KEYS_AT + token * OCTETS + octet] = keys;
    records[record + QUERIES_AT + token * OCTETS + octet] = halves_of(faded * own[QUERY][2 * i], faded * own[QUERY][2 * i + 1]);
  }
}

void multiply_by_keys() {
  for (uint tile = gl_SubgroupID; tile < 2 * CHUNK / M * (CHUNK / N); tile += THREADS / SUBGROUP) {
    uint row = tile / (CHUNK / N) * M;
    uint col = tile % (CHUNK / N) * N;
    Sums sums = Sums(0);
    [[unroll]] for (uint octet = 0; octet < OCTETS; octet += K / 8) {
      Left left;
      Right keys;
      coopMatLoad(left, staged, row * PITCH + octet, PITCH, BY_ROWS);
      coopMatLoad(keys, staged, (CHUNK + col) * PITCH + octet, PITCH, BY_COLUMNS);
      sums = coopMatMulAdd(left, keys, sums);
    }
    coopMatStore(sums, dots, row * DOTS_PITCH + col / 4, DOTS_PITCH, BY_ROWS);
  }
}

// Of the thread's eight places in a row of `dots`.
uint own_dots(uint which) {
  return (which * CHUNK + token) * DOTS_PITCH + 2 * quarter;
}

void fade_dots() {
  [[unroll]] for (uint quad = 0; quad < 2; ++quad) {
    vec4 fades;
    vec4 before;
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      uint other = 8 * quarter + 4 * quad + i;
      fades[i] = other <= token ? exp(min(sums_of_logs[token] - sums_of_logs[other], 0)) : 0;
      before[i] = other < token ? token_strengths[token] : 0;
    }
    dots[own_dots(QUERY) + quad] *= fades;
    dots[own_dots(KEY) + quad] *= fades * before;
  }
}

// Forward substitution.
vec4 column[CHUNK / 4];

void solve_column() {
  [[unroll]] for (uint quad = 0; quad < CHUNK / 4; ++quad) column[quad] = vec4(0);
  [[unroll]] for (uint row = 0; row < CHUNK; ++row) {
    vec4 sums = vec4(0);
    [[unroll]] for (uint quad = 0; quad < CHUNK / 4; ++quad) {
      if (4 * quad < row) sums = fma(dots[(CHUNK + row) * DOTS_PITCH + quad], column[quad], sums);
    }
    column[row / 4][row % 4] = row == thread ? token_strengths[row] : -((sums.x + sums.y) + (sums.z + sums.w));
  }
}

void main() {
  Stretch chunk = stretch_at(workgroup.x, CHUNK, TILE_TOKENS / CHUNK);
  if (chunk.count == 0) return;
  uint record = record_start(workgroup.x);
  stage_queries_and_keys(chunk, record);
  barrier();
  multiply_by_keys();
  barrier();
  fade_dots();
  records[record + P_AT + thread] = halves_of(dots[own_dots(QUERY)], dots[own_dots(QUERY) + 1]);
  if (thread < 2 * CHUNK / 4) {
    vec4 logs;
    [[unroll]] for (uint i = 0; i < 4; ++i) logs[i] = sums_of_logs[4 * thread % CHUNK + i];
    records[record + DECAYS_AT + thread] = floatBitsToUint(exp(thread < CHUNK / 4 ? logs : min(sums_of_logs[CHUNK - 1] - logs, 0)));
  }
  barrier();

  // T is stored by columns, as its threads hold it.
  if (thread >= CHUNK) return;
  solve_column();
  [[unroll]] for (uint octet = 0; octet < CHUNK / 8; ++octet) {
    records[record + T_AT + thread * (CHUNK / 8) + octet] = halves_of(column[2 * octet], column[2 * octet + 1]);
  }
}
