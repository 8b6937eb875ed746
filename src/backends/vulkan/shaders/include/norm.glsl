// Reads rows of f32 activations through an optional norm. Include after reduce.glsl.

const uint NO_NORM = 0, RMS_NORM = 1, LAYER_NORM = 2;

layout(constant_id = 30) const uint NORM = NO_NORM;
layout(constant_id = 31) const bool SHIFT = false;
layout(constant_id = 32) const float EPS = 0;
layout(constant_id = 33) const uint COLS = 32;  // a multiple of 4

layout(binding = 2) readonly buffer In { vec4 inputs[]; };
layout(binding = 3) readonly buffer NormScale { vec4 norm_scale[]; };
layout(binding = 4) readonly buffer NormShift { vec4 norm_shift[]; };

bool is_padding(uint quad) {
  return COLS % 32 != 0 && quad >= COLS / 4;
}

vec4 input_quad(uint row, uint quad) {
  return is_padding(quad) ? vec4(0) : inputs[row * (row_stride(COLS) / 4) + quad];
}

float inverse_deviation(float sum_of_squares) {
  return inversesqrt(sum_of_squares / float(COLS) + EPS);
}

// The mean to take off and the factor to apply. The whole workgroup calls it.
vec2 row_statistics(uint row) {
  if (NORM == NO_NORM) return vec2(0, 1);
  float mean = 0;
  if (NORM == LAYER_NORM) {
    for (uint quad = thread; quad < COLS / 4; quad += THREADS) mean += dot(input_quad(row, quad), vec4(1));
    mean = workgroup_sum(mean) / float(COLS);
  }
  float squares = 0;
  for (uint quad = thread; quad < COLS / 4; quad += THREADS) {
    vec4 centred = input_quad(row, quad) - mean;
    squares += dot(centred, centred);
  }
  return vec2(mean, inverse_deviation(workgroup_sum(squares)));
}

vec4 normalized(vec4 x, uint quad, vec2 statistics) {
  if (NORM == NO_NORM || is_padding(quad)) return x;
  x = (x - statistics.x) * statistics.y * norm_scale[quad];
  return SHIFT ? x + norm_shift[quad] : x;
}
