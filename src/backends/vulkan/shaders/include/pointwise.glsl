// Arithmetic that fused and unfused kernels share.

// graph/plan.hpp, Activation
const uint NO_ACTIVATION = 0, SILU = 1, GELU = 2;

// Both are x * sigmoid(...), so neither needs tanh, which some drivers overflow in.
vec2 activate(uint activation, vec2 x) {
  if (activation == NO_ACTIVATION) return x;
  vec2 gate = activation == SILU ? x : 1.5957691216 * (x + 0.044715 * x * x * x);
  return x / (1 + exp(min(-gate, 80)));
}

vec2 rotate(vec2 pair, vec2 cos_sin) {
  return vec2(pair.x * cos_sin.x - pair.y * cos_sin.y, pair.x * cos_sin.y + pair.y * cos_sin.x);
}
