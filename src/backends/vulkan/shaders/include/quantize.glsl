// Activations as int8, with a scale per 16. That is finer than the usual 32, which models with outlier channels need,
// and it matches the finest weight scales.

struct Quantized {
  uvec4 codes;  // in the byte order of weights.glsl
  vec2 scale_and_sum;  // the sum of the rounded values, which a weight's zero point and minimum multiply
};

// The largest value becomes 127, or one of the next lower codes if that rounds the others better. Four `tries` take about a
// fifth off the squared error.
Quantized quantize(vec4 values[4], uint tries) {
  // Compared as integers, so that a NaN wins and reaches the result.
  uvec4 largest = uvec4(0);
  [[unroll]] for (uint i = 0; i < 4; ++i) largest = max(largest, floatBitsToUint(values[i]) & 0x7FFFFFFF);
  float magnitude = uintBitsToFloat(max(max(largest.x, largest.y), max(largest.z, largest.w)));
  float unit = 1 / max(magnitude, 1e-30);
  float top = 127;
  float least_error = 1e30;
  [[unroll]] for (uint lower = 0; tries > 1 && lower < tries; ++lower) {
    float code = 127 - float(lower);
    float error = 0;
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      vec4 codes = values[i] * (code * unit);
      error += dot(codes - roundEven(codes), codes - roundEven(codes));
    }
    error /= code * code;
    if (error < least_error) top = code;
    least_error = min(least_error, error);
  }
  float inverse = top * unit;

  Quantized result;
  int sum = 0;
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    ivec4 q = ivec4(roundEven(values[i] * inverse));
    sum += q.x + q.y + q.z + q.w;
    result.codes[i] = bitfieldInsert(bitfieldInsert(bitfieldInsert(q.x, q.z, 8, 8), q.y, 16, 8), q.w, 24, 8);
  }
  float scale = magnitude * (1 / top);
  result.scale_and_sum = vec2(scale, scale * float(sum));
  return result;
}
