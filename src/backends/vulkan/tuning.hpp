// Chooses how a device's work is cut: the tile that `scoria bench --tune` has stored for a shape, or else the default.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backends/vulkan/tiles.hpp"
#include "backends/vulkan/winners.hpp"

namespace scoria::vulkan {

// A tile, and the name of the choice: its kernel and shape.
template <typename Tile>
struct Chosen : Tile {
  std::string choice;
};

// While kernels are tuned, every choice that is still open takes its candidate of one index.
struct Trial {
  std::size_t index = 0;
  std::map<std::string, std::vector<std::string>> candidates;  // of each open choice that was met
};

class Tuning {
 public:
  enum class Stored : std::uint8_t { used, ignored };

  Tuning(const Capabilities& caps, std::optional<std::size_t> forced_index, Stored stored = Stored::used)
      : caps_(caps), winners_(caps), forced_index_(forced_index), stored_(stored) {}

  // As Platform::tuning.
  std::string fingerprint() const;

  Chosen<MatvecTile> matvec(const ProductShape& shape) const;
  Chosen<MatmulTile> matmul(const ProductShape& shape, Tier tier) const;
  Chosen<AttentionTile> attention(const AttentionShape& shape) const;
  std::optional<Chosen<AttentionTile>> attention_coopmat(const AttentionShape& shape, Tier tier) const;
  Chosen<DeltaTile> delta_rule(const DeltaShape& shape, Tier tier) const;

  // The most tokens for which a dense product takes no tiles.
  int most_matvec_tokens(Tier tier) const;

  // For work that one workgroup must do alone.
  std::uint32_t lone_workgroup_threads() const;

  // Whether a kernel that reads this many bytes of weights, or this many cached positions, is worth unrolling.
  bool unrolls(std::uint64_t weight_bytes, std::uint64_t keys) const;

  // How much arithmetic one submission may hold, to stay far below the driver's watchdog.
  std::uint64_t flops_per_submission(Tier tier) const;

  // For tuner.cpp. Null ends the trial.
  void set_trial(Trial* trial) { trial_ = trial; }
  bool in_trial() const { return trial_ != nullptr; }
  Winners& winners() { return winners_; }

 private:
  template <typename Tile>
  Chosen<Tile> choose(std::string choice, const std::vector<Tile>& tiles) const;
  bool is_software() const { return caps_.info.kind == DeviceInfo::Kind::software; }

  const Capabilities& caps_;
  Winners winners_;
  std::optional<std::size_t> forced_index_;  // for tests
  Stored stored_;
  Trial* trial_ = nullptr;
};

}  // namespace scoria::vulkan
