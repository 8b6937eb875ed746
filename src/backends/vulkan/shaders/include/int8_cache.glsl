// The int8 KV cache. Host twin: lowering.cpp.
//
//   codes [positions, stride] bytes    scales [positions, stride / 32] f32    number = (code - 128) * scale
//
// A word holds four numbers in the order 0, 2, 1, 3, so that one mask picks two neighbours.

const uint OCTETS_PER_SCALE = 4;

// `steps` are in units of the scale, and within +-127.
uint codes_of(vec4 steps) {
  uvec4 codes = uvec4(ivec4(roundEven(steps)) + 128) & 0xFF;
  return codes.x | codes.z << 8 | codes.y << 16 | codes.w << 24;
}

// A byte under the bits 0x64 reads as the f16 number 1024 + byte, which is faster than converting an integer. It takes
// no f16 arithmetic.
vec4 numbers_of(uint codes, float scale) {
  vec4 raised = unpack_halves(uvec2(codes, codes >> 8) & 0x00FF00FF | 0x64006400);
  return fma(raised, vec4(scale), vec4(-(1024 + 128) * scale));
}
