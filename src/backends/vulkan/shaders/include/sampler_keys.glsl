// What the two kernels of the constant-time sampler share. In them, no branch, loop count or address may depend on a
// logit, the noise or a token. So they choose with mix(): `?:`, `&&` and `||` may compile to branches.
// CPU twin: cpu/constant_time_sampler.cpp.

const int PADDING = -0x7FFFFFFF - 1;  // below the key of any score
const int SPOILED = 0x7FFFFFFF;       // above them all: the key of a score that is not finite

// Integers that order as the floats do. Both zeros give 0.
ivec4 keys_of(vec4 x) {
  ivec4 negative = floatBitsToInt(x) >> 31;
  return ((floatBitsToInt(x) & 0x7FFFFFFF) ^ negative) - negative;
}

vec4 from_keys(ivec4 keys) {
  ivec4 negative = keys >> 31;
  return intBitsToFloat(((keys ^ negative) - negative) | (negative << 31));
}
