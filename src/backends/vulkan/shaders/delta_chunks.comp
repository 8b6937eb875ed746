// delta_chunks: the delta rule a chunk at a time, on cooperative matrices. delta_records.glsl has the algebra.
//
// A subgroup keeps OWN columns of a head's state in f32 sums for all of span z. Sums become f16 operands by a trip
// through shared memory, CHUNK rows at a time. The next chunk's record is in flight meanwhile.
// Needs: CHUNK divides KEY_DIM; the columns of a workgroup divide VALUE_DIM.
#version 460
#include "include/common.glsl"
#include "include/coopmat.glsl"
#include "include/step.glsl"
#include "include/delta.glsl"
#include "include/delta_records.glsl"

layout(binding = 2) readonly buffer Records { uvec4 records[]; };
layout(binding = 6) buffer State { vec4 state[]; };
layout(binding = 7) writeonly buffer Out { vec4 out_quads[]; };

const uint OWN = 16;
const uint TALL = CHUNK / M, WIDE = OWN / N;  // a piece of [CHUNK, OWN], in matrices
const uint LOADS = (RECORD_VECTORS + THREADS - 1) / THREADS;
const uint TURNS = 2 * CHUNK / SUBGROUP;  // in which the lanes take a piece's octets

// A record, with a vector of padding after each row against bank conflicts.
const uint PITCH = OCTETS + 1;
const uint SQUARE_PITCH = CHUNK / 8 + 1;
const uint STAGED_T = 2 * CHUNK * PITCH;
const uint STAGED_P = STAGED_T + CHUNK * SQUARE_PITCH;
const uint STAGED_DECAYS = STAGED_P + CHUNK * SQUARE_PITCH;
shared uvec4 staged[STAGED_DECAYS + 2 * CHUNK / 4];

// For each subgroup, one piece as f32 and two as f16.
const uint STRIP_PITCH = OWN / 4 + 1;
shared vec4 strips[THREADS / SUBGROUP * CHUNK * STRIP_PITCH];
shared uvec4 halves[THREADS / SUBGROUP * 2 * CHUNK * 2];

#define strip (gl_SubgroupID * CHUNK * STRIP_PITCH)
#define first_column ((workgroup.x * (THREADS / SUBGROUP) + gl_SubgroupID) * OWN)
#define FOR_EACH_MATRIX [[unroll]] for (uint i = 0; i < TALL; ++i) [[unroll]] for (uint j = 0; j < WIDE; ++j)
#define FOR_EACH_TURN [[unroll]] for (uint turn = 0; turn < TURNS; ++turn)
// A lane's octet of a piece, and its row.
#define own_octet (turn * SUBGROUP + gl_SubgroupInvocationID)
#define own_row (own_octet / 2)

#define SPILL(sums, first)                                                                                  \
  FOR_EACH_MATRIX coopMatStore(sums[first + i][j], strips, strip + i * M * STRIP_PITCH + j * N / 4, STRIP_PITCH, BY_ROWS); \
  subgroup_sync()

Span span;
Sums own_state[KEY_DIM / M][WIDE];
Sums changes[TALL][WIDE];  // K S, then D
Sums results[TALL][WIDE];
uvec4 next_vectors[LOADS];
mat2x4 values[TURNS];

mat2x4 spilled(uint turn) {
  uint at = strip + own_row * STRIP_PITCH + own_octet % 2 * 2;
  return mat2x4(strips[at], strips[at + 1]);
}

void keep_as_halves(uint which, uint turn, mat2x4 octet) {
  halves[(gl_SubgroupID * 2 + which) * CHUNK * 2 + own_octet] = uvec4(pack_halves(octet[0]), pack_halves(octet[1]));
}

Right from_halves(uint which, uint row, uint j) {
  Right right;
  coopMatLoad(right, halves, ((gl_SubgroupID * 2 + which) * CHUNK + row) * 2 + j * N / 8, 2, BY_ROWS);
  return right;
}

Left from_rows(uint at, uint pitch, uint row, uint col) {
  Left left;
  coopMatLoad(left, staged, at + row * pitch + col / 8, pitch, BY_ROWS);
  return left;
}

Left from_columns(uint at, uint pitch, uint row, uint col) {
  Left left;
  coopMatLoad(left, staged, at + col * pitch + row / 8, pitch, BY_COLUMNS);
  return left;
}

// e^G of token `index`, or e^(G[last] - G) of token `index` - CHUNK.
float decay_at(uint index) {
  return uintBitsToFloat(staged[STAGED_DECAYS + index / 4][index % 4]);
}

void load_record(uint first) {
  uint record = record_start(span.first_tile * (TILE_TOKENS / CHUNK) + first / CHUNK);
  [[unroll]] for (uint i = 0; i < LOADS; ++i) next_vectors[i] = records[record + min(i * THREADS + thread, RECORD_VECTORS - 1)];
}

void load_values(uint first) {
  FOR_EACH_TURN {
    uint at = qkv_row(span.first_row + min(first + own_row, span.count - 1)) + values_start() + first_column / 4 + own_octet % 2 * 2;
    values[turn] = mat2x4(qkv[at], qkv[at + 1]);
  }
}

void stage_record() {
  [[unroll]] for (uint i = 0; i < LOADS; ++i) {
    uint index = i * THREADS + thread;
    uint rows_before = min(index, T_AT) / OCTETS + (clamp(index, T_AT, DECAYS_AT) - T_AT) / (CHUNK / 8);
    if (index < RECORD_VECTORS) staged[index + rows_before] = next_vectors[i];
  }
}

void read_state() {
  FOR_EACH_MATRIX changes[i][j] = results[i][j] = Sums(0);
  [[unroll]] for (uint first = 0; first < KEY_DIM; first += CHUNK) {
    SPILL(own_state, first / M);
    FOR_EACH_TURN keep_as_halves(0, turn, spilled(turn));
    subgroup_sync();
    [[unroll]] for (uint k = 0; k < CHUNK; k += K) {
      FOR_EACH_MATRIX {
        Right right = from_halves(0, k, j);
        changes[i][j] = coopMatMulAdd(from_rows(0, PITCH, i * M, first + k), right, changes[i][j]);
        results[i][j] = coopMatMulAdd(from_rows(CHUNK * PITCH, PITCH, i * M, first + k), right, results[i][j]);
      }
    }
  }
}

// Leaves D and e^(G[last] - G) D as halves.
void solve_changes() {
  SPILL(changes, 0);
  FOR_EACH_TURN keep_as_halves(0, turn, values[turn] - decay_at(own_row) * spilled(turn));
  subgroup_sync();
  FOR_EACH_MATRIX changes[i][j] = Sums(0);
  [[unroll]] for (uint k = 0; k < CHUNK; k += K) {
    FOR_EACH_MATRIX changes[i][j] = coopMatMulAdd(from_columns(STAGED_T, SQUARE_PITCH, i * M, k), from_halves(0, k, j), changes[i][j]);
  }
  SPILL(changes, 0);
  FOR_EACH_TURN {
    keep_as_halves(0, turn, spilled(turn));
    keep_as_halves(1, turn, decay_at(CHUNK + own_row) * spilled(turn));
  }
  subgroup_sync();
}

void apply_changes() {
  float decay = decay_at(CHUNK - 1);
  [[unroll]] for (uint i = 0; i < KEY_DIM / M; ++i) {
    [[unroll]] for (uint j = 0; j < WIDE; ++j) own_state[i][j] *= decay;
  }
  [[unroll]] for (uint k = 0; k < CHUNK; k += K) {
    FOR_EACH_MATRIX results[i][j] = coopMatMulAdd(from_rows(STAGED_P, SQUARE_PITCH, i * M, k), from_halves(0, k, j), results[i][j]);
    [[unroll]] for (uint j = 0; j < WIDE; ++j) {
      Right faded = from_halves(1, k, j);
      [[unroll]] for (uint i = 0; i < KEY_DIM / M; ++i) {
        own_state[i][j] = coopMatMulAdd(from_columns(0, PITCH, i * M, k), faded, own_state[i][j]);
      }
    }
  }
}

void store_results(uint first) {
  SPILL(results, 0);
  FOR_EACH_TURN {
    if (first + own_row >= span.count) continue;
    uint at = ((span.first_row + first + own_row) * OUT_STRIDE + head * VALUE_DIM + first_column) / 4 + own_octet % 2 * 2;
    mat2x4 octet = spilled(turn) * inversesqrt(float(KEY_DIM));
    out_quads[at] = octet[0];
    out_quads[at + 1] = octet[1];
  }
}

// Memory holds a column's quads together, so a piece of the state passes through the strip by columns.
const uint COLUMN_PITCH = CHUNK / 4 + 1;
#define FOR_EACH_STATE_QUAD [[unroll]] for (uint turn = 0; turn < 2 * TURNS; ++turn)
#define state_in_strip strips[strip + own_octet % OWN * COLUMN_PITCH + own_octet / OWN]
#define state_in_memory(slot) state[state_index(slot, first / 4 + own_octet / OWN, first_column + own_octet % OWN)]
#define matrix_in_strip strips, strip + j * N * COLUMN_PITCH + i * M / 4, COLUMN_PITCH, BY_COLUMNS

void load_state() {
  [[unroll]] for (uint first = 0; first < KEY_DIM; first += CHUNK) {
    FOR_EACH_STATE_QUAD state_in_strip = span.state_in == NO_STATE ? vec4(0) : state_in_memory(span.state_in);
    subgroup_sync();
    FOR_EACH_MATRIX coopMatLoad(own_state[first / M + i][j], matrix_in_strip);
    subgroup_sync();
  }
}

void store_state() {
  [[unroll]] for (uint first = 0; first < KEY_DIM; first += CHUNK) {
    subgroup_sync();
    FOR_EACH_MATRIX coopMatStore(own_state[first / M + i][j], matrix_in_strip);
    subgroup_sync();
    FOR_EACH_STATE_QUAD state_in_memory(span.state_out) = state_in_strip;
  }
}

void main() {
  if (workgroup.z >= step.span_count) return;
  span = span_at(workgroup.z);
  load_record(0);
  load_state();
  [[dont_unroll]] for (uint first = 0; first < span.count; first += CHUNK) {
    barrier();
    stage_record();
    load_values(first);
    if (first + CHUNK < span.count) load_record(first + CHUNK);
    barrier();
    read_state();
    solve_changes();
    apply_changes();
    store_results(first);
  }
  store_state();
}
