#include "backends/vulkan/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "graph/step.hpp"

namespace scoria::vulkan {

template <typename Tile>
Chosen<Tile> Tuning::choose(std::string choice, const std::vector<Tile>& tiles) const {
  if (forced_index_) return {tiles[*forced_index_ % tiles.size()], std::move(choice)};
  if (trial_ != nullptr && !winners_.is_fresh(choice)) {
    std::vector<std::string>& names = trial_->candidates[choice];
    names.clear();
    for (const Tile& tile : tiles) names.push_back(describe(tile));
    return {tiles[std::min(trial_->index, tiles.size() - 1)], std::move(choice)};
  }
  const std::string* const winner = stored_ == Stored::used ? winners_.find(choice) : nullptr;
  const auto found =
      std::ranges::find_if(tiles, [&](const Tile& tile) { return winner == nullptr || describe(tile) == *winner; });
  return {found == tiles.end() ? tiles.front() : *found, std::move(choice)};
}

std::string Tuning::fingerprint() const {
  if (stored_ == Stored::ignored || winners_.tiles().empty()) return "default";
  std::string all;
  for (const auto& [choice, tile] : winners_.tiles()) all += fmt::format("{}\n{}\n", choice, tile);
  return fmt::format("{:016x}", std::hash<std::string>{}(all));
}

Chosen<MatvecTile> Tuning::matvec(const ProductShape& shape) const {
  return choose("matvec " + describe(shape), matvec_tiles(caps_, shape));
}

Chosen<MatmulTile> Tuning::matmul(const ProductShape& shape, Tier tier) const {
  return choose(fmt::format("{} {}", tier >= Tier::coopmat ? "matmul_coopmat" : "matmul", describe(shape)),
                matmul_tiles(caps_, shape, tier));
}

Chosen<AttentionTile> Tuning::attention(const AttentionShape& shape) const {
  return choose("attention " + describe(shape), attention_tiles(caps_, shape));
}

std::optional<Chosen<AttentionTile>> Tuning::attention_coopmat(const AttentionShape& shape, Tier tier) const {
  const std::vector<AttentionTile> tiles = attention_coopmat_tiles(caps_, shape, tier);
  if (tiles.empty()) return std::nullopt;
  return choose(fmt::format("attention_{} {}", name_of(tier), describe(shape)), tiles);
}

Chosen<DeltaTile> Tuning::delta_rule(const DeltaShape& shape, Tier tier) const {
  return choose(fmt::format("delta_rule{} {}", tier >= Tier::coopmat ? "_coopmat" : "", describe(shape)),
                delta_tiles(caps_, shape, tier));
}

// On matrix units, further tokens are free.
int Tuning::most_matvec_tokens(Tier tier) const {
  if (tier == Tier::coopmat2 && caps_.has_native_matrices) return 1;
  return tier >= Tier::coopmat ? 2 : kFewTokens;
}

std::uint32_t Tuning::lone_workgroup_threads() const {
  return is_software() ? 256 : std::min(std::bit_floor(caps_.max_threads), 1024U);
}

// A software driver takes 10 to 30 seconds to compile an unrolled kernel and 1 for a rolled one, which runs up to ten
// times slower. Only the products of a real model earn that back. Long attention needs it for another reason: lavapipe
// silently ends a kernel's loops after 65,535 turns in all.
bool Tuning::unrolls(std::uint64_t weight_bytes, std::uint64_t keys) const {
  return !is_software() || weight_bytes >= 300'000 || keys > 2048;
}

// About 50 ms of a slow core's time, without and with matrix units.
std::uint64_t Tuning::flops_per_submission(Tier tier) const {
  constexpr std::uint64_t kGiga = 1'000'000'000;
  return kGiga * caps_.cores * (tier >= Tier::coopmat ? 16 : 2);
}

}  // namespace scoria::vulkan
