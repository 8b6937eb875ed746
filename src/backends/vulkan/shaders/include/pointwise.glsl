// Arithmetic that fused and unfused kernels share.

// graph/plan.hpp, Activation
const uint NO_ACTIVATION = 0, SILU = 1, GELU = 2, SIGMOID = 3, CLAMPED_SILU = 4;

// x * sigmoid(gate)
vec2 sigmoid_of(vec2 x, vec2 gate) {
  return x / (1 + exp(min(-gate, 80)));
}

// None needs tanh, which some drivers overflow in.
vec2 activate(uint activation, vec2 x) {
  if (activation == NO_ACTIVATION) return x;
  if (activation == SIGMOID) return sigmoid_of(vec2(1), x);
  return sigmoid_of(x, activation == SILU ? x : 1.5957691216 * (x + 0.044715 * x * x * x));
}

vec2 gated(uint activation, vec2 gate, vec2 up) {
  if (activation != CLAMPED_SILU) return activate(activation, gate) * up;
  // Unlike min() and clamp(), these keep a NaN.
  gate = mix(gate, vec2(7), greaterThan(gate, vec2(7)));
  up = mix(up, 7 * sign(up), greaterThan(abs(up), vec2(7)));
  return sigmoid_of(gate, 1.702 * gate) * (up + 1);
}

// cap * tanh(x / cap). Near 0, where the exponential form cancels, a series takes over; so it does for a NaN.
float soft_cap(float x, float cap) {
  float t = x * (1 / cap);
  float s = t * t;
  float near = x * (1 + s * (-1.0 / 3 + s * (2.0 / 15 + s * (-17.0 / 315 + s * (62.0 / 2835)))));
  float far = sign(t) * cap * (1 - 2 / (exp(min(2 * abs(t), 80)) + 1));
  return abs(t) >= 0.25 ? far : near;
}

// ln(1 + e^x). Vulkan's log() has no relative accuracy near 1, so ln(1 + t) is the series of 2 atanh(t / (2 + t)).
float softplus(float x) {
  float t = exp(-abs(x));
  float u = t / (2 + t);
  float series = 0;
  [[unroll]] for (int n = 15; n > 0; n -= 2) series = series * u * u + 2.0 / n;
  return max(x, 0) + u * series;
}

vec2 rotate(vec2 pair, vec2 cos_sin) {
  return vec2(pair.x * cos_sin.x - pair.y * cos_sin.y, pair.x * cos_sin.y + pair.y * cos_sin.x);
}
