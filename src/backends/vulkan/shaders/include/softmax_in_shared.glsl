// The running softmax of attention_coopmat.comp. How a matrix is spread over lanes is not specified, so scores pass
// through shared memory, where SHARERS lanes take each row. Needs: 8 * SHARERS <= KEYS.

const uint SHARERS = SUBGROUP / M;
const uint STRIP_PITCH = KEYS / 4 + 1;
const uint WEIGHT_PITCH = KEYS / 8 + 1;

shared vec4 strip[QUERY_TOKENS * STRIP_PITCH];
shared uvec4 staged_weights[QUERY_TOKENS * WEIGHT_PITCH];  // f16

uint own_query;
uint sharer;
float largest;
float own_total;

void begin_softmax(float score, float weight) {
  own_query = first_query + gl_SubgroupInvocationID % M;
  sharer = gl_SubgroupInvocationID / M;
  largest = score;
  own_total = weight / float(SHARERS);
}

vec4 masked_scores(uint first_key, uint quad) {
  vec4 four = strip[own_query * STRIP_PITCH + quad];
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    if (!sees(run.first_position + own_query, first_key + 4 * quad + i)) four[i] = MASKED;
  }
  return four;
}

// A matrix whose rows are filled with their lanes' number.
Sums spread(float number) {
  subgroup_sync();
  for (uint quad = sharer; quad < N / 4; quad += SHARERS) strip[own_query * STRIP_PITCH + quad] = vec4(number);
  subgroup_sync();
  Sums rows;
  coopMatLoad(rows, strip, first_query * STRIP_PITCH, STRIP_PITCH, BY_ROWS);
  return rows;
}

Sums take_softmax(uint first_key) {
  [[unroll]] for (uint i = 0; i < KEYS / N; ++i) {
    coopMatStore(scores[i], strip, first_query * STRIP_PITCH + i * N / 4, STRIP_PITCH, BY_ROWS);
  }
  subgroup_sync();

  vec4 peaks = vec4(largest);
  [[unroll]] for (uint quad = 0; quad < KEYS / 4; ++quad) peaks = max(peaks, masked_scores(first_key, quad));
  float peak = max(max(peaks.x, peaks.y), max(peaks.z, peaks.w));
  float fade = exp2(largest - peak);
  largest = peak;
  own_total *= fade;
  [[unroll]] for (uint first = 0; first < KEYS / 8; first += SHARERS) {
    uint octet = first + sharer;
    vec4 low = exp2(masked_scores(first_key, 2 * octet) - peak);
    vec4 high = exp2(masked_scores(first_key, 2 * octet + 1) - peak);
    own_total += dot(low + high, vec4(1));
    staged_weights[own_query * WEIGHT_PITCH + octet] = uvec4(pack_halves(low), pack_halves(high));
  }

  Sums fades = spread(fade);
  [[unroll]] for (uint i = 0; i < KEYS / K; ++i) {
    coopMatLoad(weights[i], staged_weights, first_query * WEIGHT_PITCH + i * K / 8, WEIGHT_PITCH, BY_ROWS);
  }
  return fades;
}

Sums totals() {
  subgroup_sync();
  strip[own_query * STRIP_PITCH + sharer] = vec4(own_total);
  subgroup_sync();
  float total = 0;
  [[unroll]] for (uint i = 0; i < SHARERS; ++i) total += strip[own_query * STRIP_PITCH + i].x;
  return spread(total);
}
