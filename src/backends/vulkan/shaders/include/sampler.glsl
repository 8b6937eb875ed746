// What the sampler kernels share. The vocabulary is cut into slices of 32 tokens. The ordinary sampler keeps each
// slice's largest score, so that the passes over the scores can skip nearly all of them.

layout(constant_id = 80) const uint VOCABULARY = 32;

const uint SLICES = (VOCABULARY + 31) / 32;
const float ABSENT = -3.4e38;  // the score of the padding

bool is_finite(float x) {
  return (floatBitsToUint(x) & 0x7F800000) != 0x7F800000;
}
