// Tile sizes: how each kernel's work is cut for a device and a shape. The kernels' headers say what the fields mean.
#pragma once

#include <cstdint>
#include <optional>

#include "backends/vulkan/capabilities.hpp"

namespace scoria::vulkan {

struct ProductShape {
  std::uint32_t rows;
  std::uint32_t groups;  // of 32 columns
  std::uint32_t tokens;
  std::uint32_t bits;         // per weight
  bool int8;                  // whether the input is rounded to int8, for integer dot products
  std::uint32_t repeats = 1;  // how many such products a launch holds: those of experts
};

struct ExpertLoad {
  std::uint32_t experts;
  std::uint32_t choices;  // of all tokens together
};

struct MatvecTile {
  std::uint32_t threads;
  std::uint32_t rows;
  std::uint32_t ahead;
  std::uint32_t chunk;
};

struct MatmulTile {
  std::uint32_t threads;
  std::uint32_t tokens;
  std::uint32_t rows;
  std::uint32_t step;
  // On matrix units.
  std::uint32_t own_tokens;
  std::uint32_t own_rows;
};

struct AttentionShape {
  std::uint32_t head_dim;
  std::uint32_t heads;
  std::uint32_t kv_heads;
  std::uint32_t tokens;
  std::uint32_t keys;  // the most that a query can see
};

struct AttentionTile {
  std::uint32_t threads;
  std::uint32_t tokens = 1;
  std::uint32_t heads = 1;
  std::uint32_t splits = 1;
  std::uint32_t keys = 0;
};

class Tuning {
 public:
  explicit Tuning(const Capabilities& caps) : caps_(caps) {}

  MatvecTile matvec(const ProductShape& shape) const;
  MatmulTile matmul(const ProductShape& shape, Tier tier) const;
  // What to give matmul() as the tokens of one expert. Its tile then has as many.
  std::uint32_t expert_tile_tokens(const ExpertLoad& load, Tier tier) const;

  AttentionTile attention(const AttentionShape& shape) const;
  // Empty for a head size that the kernel cannot take on this device.
  std::optional<AttentionTile> attention_coopmat(const AttentionShape& shape, Tier tier) const;

  // For work that one workgroup must do alone.
  std::uint32_t lone_workgroup_threads() const;

  // Whether a kernel that reads this many bytes of weights, or this many cached positions, is worth unrolling.
  bool unrolls(std::uint64_t weight_bytes, std::uint64_t keys) const;

  // How much arithmetic one submission may hold, to stay far below the driver's watchdog.
  std::uint64_t flops_per_submission(Tier tier) const;

 private:
  MatmulTile matmul_coopmat(const ProductShape& shape) const;
  bool is_software() const { return caps_.info.kind == DeviceInfo::Kind::software; }

  const Capabilities& caps_;
};

}  // namespace scoria::vulkan
