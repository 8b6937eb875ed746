// The running softmax of attention_coopmat.comp, by row reductions, per-element functions and conversions.
// Needs: N == K.
#extension GL_NV_cooperative_matrix2 : require

const uint STRIP_PITCH = N / 4 + 1;

shared vec4 strip[QUERY_TOKENS * STRIP_PITCH];

Sums largest;
Sums column_totals;

float masked(const in uint query, const in uint key, const in float score, const in uint first_position,
             const in uint first_key) {
  return sees(first_position + query, first_key + key) ? score : MASKED;
}

float larger_element(const in uint query, const in uint key, const in float a, const in float b) {
  return max(a, b);
}

float power_of_two(const in uint query, const in uint key, const in float x) {
  return exp2(x);
}

float larger(const in float a, const in float b) {
  return max(a, b);
}

float added(const in float a, const in float b) {
  return a + b;
}

void begin_softmax(float score, float weight) {
  largest = Sums(score);
  column_totals = Sums(weight / float(N));
}

Sums take_softmax(uint first_key) {
  uint first_position = run.first_position + first_query;
  if (!sees(first_position, first_key + KEYS - 1) || !sees(first_position + M - 1, first_key)) {
    [[unroll]] for (uint i = 0; i < KEYS / N; ++i) {
      coopMatPerElementNV(scores[i], scores[i], masked, first_position, first_key + i * N);
    }
  }
  Sums peak = largest;
  [[unroll]] for (uint i = 0; i < KEYS / N; ++i) coopMatPerElementNV(peak, peak, larger_element, scores[i]);
  coopMatReduceNV(peak, peak, gl_CooperativeMatrixReduceRowNV, larger);

  Sums fade;
  coopMatPerElementNV(fade, largest - peak, power_of_two);
  largest = peak;
  column_totals *= fade;
  [[unroll]] for (uint i = 0; i < KEYS / N; ++i) {
    Sums powers;
    coopMatPerElementNV(powers, scores[i] - peak, power_of_two);
    column_totals += powers;
    weights[i] = Left(powers);
  }
  return fade;
}

Sums totals() {
  Sums rows;
  coopMatReduceNV(rows, column_totals, gl_CooperativeMatrixReduceRowNV, added);
  return rows;
}
