// The keys and values that attention reads, eight numbers at a time.
#include "int8_cache.glsl"

layout(constant_id = 75) const bool CACHE_INT8 = false;

layout(binding = 2) readonly buffer Keys { uvec4 keys[]; };
layout(binding = 3) readonly buffer Values { uvec4 values[]; };
layout(binding = 2) readonly buffer KeyCodes { uvec2 keys_codes[]; };
layout(binding = 3) readonly buffer ValueCodes { uvec2 values_codes[]; };
layout(binding = 6) readonly buffer KeyScales { uint keys_scales[]; };
layout(binding = 7) readonly buffer ValueScales { uint values_scales[]; };

// An octet of `keys` or `values` as it is stored: f16 numbers, or codes and their scale. Nothing is computed from it
// here, so that a kernel can ask for it early and not wait.
#define LOAD_PACKED(cache, at) \
  (CACHE_INT8 ? uvec4(cache##_codes[at], cache##_scales[(at) / OCTETS_PER_SCALE], 0) : cache[at])

vec4 low_quad(uvec4 octet) {
  return CACHE_INT8 ? numbers_of(octet.x, uintBitsToFloat(octet.z)) : unpack_halves(octet.xy);
}

vec4 high_quad(uvec4 octet) {
  return CACHE_INT8 ? numbers_of(octet.y, uintBitsToFloat(octet.z)) : unpack_halves(octet.zw);
}

uvec4 as_halves(uvec4 octet) {
  return CACHE_INT8 ? uvec4(pack_halves(low_quad(octet)), pack_halves(high_quad(octet))) : octet;
}
