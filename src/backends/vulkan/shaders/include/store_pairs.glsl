// The output of a kernel that works in pairs of numbers: a value in f32 or f16, or a cache.

layout(constant_id = 84) const bool OUT_F16 = false;
layout(constant_id = 85) const bool TO_CACHE = false;
layout(constant_id = 86) const uint POOL = 0;

layout(binding = 5) writeonly buffer Out { vec2 out_pairs[]; };
layout(binding = 5) writeonly buffer OutHalves { uint out_halves[]; };

// In pairs.
uint output_start(uint row, uint cols) {
  return (TO_CACHE ? step.tokens[row].cache_row[POOL] : row) * (row_stride(cols) / 2);
}

void store_pair(uint index, vec2 pair) {
  if (OUT_F16) out_halves[index] = packHalf2x16(pair);
  else out_pairs[index] = pair;
}
