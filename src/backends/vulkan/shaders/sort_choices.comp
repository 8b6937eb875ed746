// sort_choices: lists a step's choices expert by expert, and cuts each expert's into tiles for the tiled products.
//
//   choices [tokens, CHOSEN]  ->  order [tokens * CHOSEN] indexes of choices, tiles [TILES] (token_tiles.glsl)
//
// One workgroup. The order within an expert is left to chance: no result depends on its neighbours in a tile.
#version 460
#include "include/common.glsl"
#include "include/step.glsl"
#include "include/choices.glsl"

layout(constant_id = 100) const uint EXPERTS = 1;
layout(constant_id = 101) const uint TOKENS = 64;  // in a tile
layout(constant_id = 102) const uint TILES = 1;

layout(binding = 1) writeonly buffer Tiles { uvec4 tiles[]; };
layout(binding = 2) writeonly buffer Order { uint order[]; };

shared uint counts[EXPERTS];
shared uint cursors[EXPERTS];
shared uint used_tiles;

uint tiles_for(uint count) {
  return (count + TOKENS - 1) / TOKENS;
}

void main() {
  uint total = step.token_count * CHOSEN;
  for (uint expert = thread; expert < EXPERTS; expert += THREADS) counts[expert] = 0;
  barrier();
  for (uint i = thread; i < total; i += THREADS) atomicAdd(counts[choices[i].expert], 1);
  barrier();

  for (uint expert = thread; expert < EXPERTS; expert += THREADS) {
    uint first = 0;
    uint tile = 0;
    for (uint earlier = 0; earlier < expert; ++earlier) {
      first += counts[earlier];
      tile += tiles_for(counts[earlier]);
    }
    cursors[expert] = first;
    for (uint done = 0; done < counts[expert]; done += TOKENS) {
      tiles[tile++] = uvec4(expert, first + done, min(counts[expert] - done, TOKENS), 0);
    }
    if (expert == EXPERTS - 1) used_tiles = tile;
  }
  barrier();

  for (uint tile = used_tiles + thread; tile < TILES; tile += THREADS) tiles[tile] = uvec4(0);
  for (uint i = thread; i < total; i += THREADS) order[atomicAdd(cursors[choices[i].expert], 1)] = i;
}
