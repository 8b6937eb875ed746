// RoPE on two neighbouring dims of a head, for kernels that work in such pairs. `dim` is the first one's, and even.
// Include after pointwise.glsl.

layout(constant_id = 47) const uint HEAD_DIM = 4;
layout(constant_id = 48) const uint ROTATED_DIMS = 4;
layout(constant_id = 49) const bool PAIR_HALVES = false;

layout(binding = 6) readonly buffer Rotations { vec2 rotations[]; };

// The cosine and sine of each of the two dims.
vec4 angles_of(uint token, uint dim) {
  if (dim >= ROTATED_DIMS) return vec4(1, 0, 1, 0);
  uint at = step.tokens[token].rope_row * (ROTATED_DIMS / 2);
  if (!PAIR_HALVES) return rotations[at + dim / 2].xyxy;
  at += dim % (ROTATED_DIMS / 2);
  return vec4(rotations[at], rotations[at + 1]);
}

// How many pairs further on lie the dims that these two turn with.
int partner_distance(uint dim) {
  if (!PAIR_HALVES || dim >= ROTATED_DIMS) return 0;
  return dim < ROTATED_DIMS / 2 ? int(ROTATED_DIMS / 4) : -int(ROTATED_DIMS / 4);
}

vec2 rotated(vec2 x, vec2 partner, vec4 angles, uint dim) {
  if (dim >= ROTATED_DIMS) return x;
  if (!PAIR_HALVES) return rotate(x, angles.xy);
  return x * angles.xz + (dim < ROTATED_DIMS / 2 ? -partner : partner) * angles.yw;
}
