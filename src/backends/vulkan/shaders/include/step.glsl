// The step being run. Host twin: step_words.cpp. Fields that end in `_at` are indexes into step_words.

const uint PAGE_TOKENS = 64;
const uint TILE_TOKENS = 64;

// Arrays are indexed by graph/step.hpp's Pool.
struct Token {
  uint id;
  uint position;
  uint rope_row;
  uint span;
  uint cache_row[2];
  uint pages_at[2];  // its sequence's page table
};

layout(binding = 0) readonly buffer Step {
  uint word_count;
  uint outputs_at;
  uint token_count;
  uint output_count;
  uint tile_count;
  uint tiles_at;  // runs of at most TILE_TOKENS tokens of one sequence: first row, count
  uint results_at;  // where the host expects this step's sampled tokens
  uint span_count;
  uint spans_at;
  uint unused[3];
  Token tokens[];
} step;

layout(binding = 0) readonly buffer StepWords { uint step_words[]; };

// Whether this kernel's rows are the step's outputs, not its tokens.
layout(constant_id = 10) const bool PER_OUTPUT = false;
layout(constant_id = 11) const uint ROWS_PER_TOKEN = 1;  // between the products of experts, one for each choice

uint row_count() {
  return (PER_OUTPUT ? step.output_count : step.token_count) * ROWS_PER_TOKEN;
}

// In place of a constant number of rows, so that one pipeline serves steps of any size. Host twin: lower_product.cpp.
const uint ROWS_OF_STEP = 0xFFFFFFFF;
#define rows_given_by(constant) (constant == ROWS_OF_STEP ? row_count() : constant)

// Consecutive tokens of one sequence.
struct Stretch {
  uint first_row;
  uint count;  // 0 past the step's last
};

// Cuts each tile into `per_tile` stretches of up to `size` tokens.
Stretch stretch_at(uint index, uint size, uint per_tile) {
  uint tile = index / per_tile;
  uint skipped = index % per_tile * size;
  uint in_tile = tile < step.tile_count ? step_words[step.tiles_at + 2 * tile + 1] : 0;
  uint count = min(in_tile - min(in_tile, skipped), size);
  return Stretch(count == 0 ? 0 : step_words[step.tiles_at + 2 * tile] + skipped, count);
}

// All of a sequence's tokens in the step.
struct Span {
  uint first_row;
  uint count;
  uint first_tile;
  uint state_in;  // NO_STATE at the start of a sequence
  uint state_out;
  uint settled;  // the tokens that state_out sums up; the others are drafted
};

const uint NO_STATE = 0x7FFFFFFF;

Span span_at(uint index) {
  uint at = step.spans_at + 6 * index;
  return Span(step_words[at], step_words[at + 1], step_words[at + 2], step_words[at + 3], step_words[at + 4],
              step_words[at + 5]);
}

struct Output {
  uint row;
  uint memory_at;  // where a later step looks for the token that is sampled here
  uint recent_at;
  uint recent_count;
  float repeat_penalty;
  float inverse_temperature;  // 0 is greedy
  uint top_k;                 // 0 is off
  float top_p;
  float min_p_distance;  // -ln(min_p)
  uvec2 noise_key;
};

Output output_at(uint index) {
  uint at = step.outputs_at + 11 * index;
  return Output(step_words[at], step_words[at + 1], step_words[at + 2], step_words[at + 3],
                uintBitsToFloat(step_words[at + 4]), uintBitsToFloat(step_words[at + 5]), step_words[at + 6],
                uintBitsToFloat(step_words[at + 7]), uintBitsToFloat(step_words[at + 8]),
                uvec2(step_words[at + 9], step_words[at + 10]));
}
