// Which tokens a workgroup of a tiled product takes: a run of the step's rows, or, in a stack of experts, of the choices
// that sort_choices.comp found for one expert. Include after weights.glsl and slab.glsl.

// For experts: how many choices share a row of the input.
layout(constant_id = 90) const uint CHOICES_PER_INPUT = 1;

// Workgroup z takes these many groups of each sum. If that is not all, its results lie z * SPLIT_ROWS rows further on.
layout(constant_id = 91) const uint SPLIT_GROUPS = 1;
layout(constant_id = 92) const uint SPLIT_ROWS = 0;

#define first_split_group (SPLIT_ROWS == 0 ? 0 : workgroup.z * SPLIT_GROUPS)
#define end_split_group min(first_split_group + SPLIT_GROUPS, GROUPS)

layout(binding = 12) readonly buffer Tiles { uvec4 tiles[]; };  // expert, first, count, unused
layout(binding = 13) readonly buffer Order { uint order[]; };

uint tile_first;
uint tile_tokens;

// False if the step has no work for this workgroup.
bool take_tile(uint most_tokens) {
  if (EXPERT_ROWS == 0) {
    tile_first = workgroup.x * most_tokens;
    tile_tokens = min(row_count() - tile_first, most_tokens);
    return tile_first < row_count();
  }
  uvec4 tile = tiles[workgroup.x];
  expert = tile.x;
  tile_first = tile.y;
  tile_tokens = tile.z;
  return tile_tokens > 0 && slab_holds(expert);
}

// Tokens past the tile's last are clamped to it.
uint row_of(uint token) {
  uint index = tile_first + min(token, tile_tokens - 1);
  return EXPERT_ROWS == 0 ? index : order[index];
}

uint input_row(uint token) {
  return row_of(token) / CHOICES_PER_INPUT;
}

uint result_row(uint token) {
  return workgroup.z * rows_given_by(SPLIT_ROWS) + row_of(token);
}
