// The product of a group of quantized weights with a group of int8 activations. Include after weights.glsl.
#extension GL_EXT_integer_dot_product : require

// Two halves of 16 signed bytes, and two factors for each. For activations these are the scale and the sum
// (quantize.glsl); for weights, the scale and the offset that is added to every weight.
struct Int8Group {
  uvec4 first;
  uvec4 second;
  vec4 factors;
};

Int8Group int8_weights_of(Group g) {
  // Narrower codes are valid signed bytes as they are, and their zero point joins the offset.
  const uint flip = ZERO == 128 ? 0x80808080 : 0;
  Scaling scaling = scaling_of(g);
  vec2 offset = HAS_MINIMUM ? -scaling.minimum : scaling.scale * -float(ZERO);
  return Int8Group(uvec4(codes_of(g, 0), codes_of(g, 1), codes_of(g, 2), codes_of(g, 3)) ^ flip,
                   uvec4(codes_of(g, 4), codes_of(g, 5), codes_of(g, 6), codes_of(g, 7)) ^ flip,
                   vec4(scaling.scale.x, offset.x, scaling.scale.y, offset.y));
}

float dot16(uvec4 a, uvec4 b) {
  int sum = 0;
  [[unroll]] for (uint i = 0; i < 4; ++i) sum += dotPacked4x8EXT(int(a[i]), int(b[i]));
  return float(sum);
}

float add_product(float sum, Int8Group w, Int8Group x) {
  sum = fma(dot16(w.first, x.first), w.factors.x * x.factors.x, sum);
  sum = fma(dot16(w.second, x.second), w.factors.z * x.factors.z, sum);
  return ZERO == 128 ? sum : fma(w.factors.y, x.factors.y, fma(w.factors.w, x.factors.w, sum));
}
