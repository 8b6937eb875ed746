// The ways to cut each kernel's work for a device and a shape. The kernels' headers say what the fields mean.
//
// Each function lists tiles that all fit the device. The first is the default, which follows from the device's limits;
// the others are what tuning tries, likeliest first.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backends/vulkan/capabilities.hpp"

namespace scoria::vulkan {

inline constexpr std::uint32_t kVectorBytes = 16;

struct ProductShape {
  std::uint32_t rows;
  std::uint32_t groups;  // of 32 columns
  std::uint32_t tokens;
  std::uint32_t bits;         // per weight
  bool int8;                  // whether the input is rounded to int8, for integer dot products
  std::uint32_t repeats = 1;  // how many such products a launch holds
  bool of_experts = false;    // their tiles are `tokens` wide, and their sums are never split
};

struct MatvecTile {
  std::uint32_t threads;
  std::uint32_t rows;
  std::uint32_t ahead;
  std::uint32_t chunk;

  bool operator==(const MatvecTile&) const = default;
};

struct MatmulTile {
  std::uint32_t threads;
  std::uint32_t tokens;
  std::uint32_t rows;
  std::uint32_t step;
  std::uint32_t own_tokens = 0;
  std::uint32_t own_rows = 0;  // on matrix units
  // The groups of a sum that one workgroup takes: all, or a multiple of `step`.
  std::uint32_t split_groups = 0;
  bool in_registers = false;  // for matvec_coopmat.comp

  bool operator==(const MatmulTile&) const = default;
};

struct AttentionShape {
  std::uint32_t head_dim;
  std::uint32_t heads;
  std::uint32_t kv_heads;
  std::uint32_t tokens;
  std::uint32_t keys;  // the most that a query can see
  bool in_runs;        // whether neighbouring tokens are likely to be of one sequence
  bool int8 = false;   // of the cache
};

struct AttentionTile {
  std::uint32_t threads;
  std::uint32_t tokens = 1;
  std::uint32_t heads = 1;
  std::uint32_t splits = 1;
  std::uint32_t keys = 0;

  bool operator==(const AttentionTile&) const = default;
};

struct DeltaShape {
  std::uint32_t heads;
  std::uint32_t key_dim;
  std::uint32_t value_dim;
  std::uint32_t tokens;
  bool in_runs;
};

struct DeltaTile {
  std::uint32_t threads;
  std::uint32_t columns;
  bool chunked = false;  // on matrix units, or else token after token
};

// GLSL twin: delta_records.glsl.
inline constexpr std::uint32_t kDeltaChunkTokens = 32;
std::uint32_t delta_record_bytes(const DeltaShape& shape);

std::vector<MatvecTile> matvec_tiles(const Capabilities& caps, const ProductShape& shape);
std::vector<MatmulTile> matmul_tiles(const Capabilities& caps, const ProductShape& shape, Tier tier);

// How many of an expert's tokens a tile takes, when all tokens together make this many choices.
std::uint32_t expert_tile_tokens(const Capabilities& caps, std::uint32_t experts, std::uint32_t choices, Tier tier);

std::vector<AttentionTile> attention_tiles(const Capabilities& caps, const AttentionShape& shape);
// Empty for a head size that the kernel cannot take on this device.
std::vector<AttentionTile> attention_coopmat_tiles(const Capabilities& caps, const AttentionShape& shape, Tier tier);

std::vector<DeltaTile> delta_tiles(const Capabilities& caps, const DeltaShape& shape, Tier tier);

// These name shapes and tiles in reports and in the stored winners.
std::string describe(const ProductShape& shape);
std::string describe(const AttentionShape& shape);
std::string describe(const DeltaShape& shape);
std::string describe(const DeltaTile& tile);
std::string describe(const MatvecTile& tile);
std::string describe(const MatmulTile& tile);
std::string describe(const AttentionTile& tile);

}  // namespace scoria::vulkan
