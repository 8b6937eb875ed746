// GPUs as plain data, so that choosing one needs no Vulkan and works in a build without it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace scoria {

// The sets of GPU kernels, from the plainest up.
enum class Tier : std::uint8_t { fp32, dot, coopmat, coopmat2 };

inline constexpr std::array<std::string_view, 4> kTierNames{"fp32", "dot", "coopmat", "coopmat2"};

constexpr std::string_view name_of(Tier tier) {
  return kTierNames.at(static_cast<std::size_t>(tier));
}

struct DeviceInfo {
  enum class Kind : std::uint8_t { discrete, integrated, other, software };  // best first

  int index = 0;  // in the loader's list; what --device takes
  std::string name;
  std::string driver;  // name and version
  Kind kind = Kind::other;
  std::array<std::uint8_t, 16> uuid{};  // equal for one GPU under two drivers
  bool preferred_driver = false;        // the one to take among drivers of one GPU
  std::uint64_t memory = 0;             // bytes
  std::vector<Tier> tiers;              // all that it can run, ascending; empty if it lacks what the kernels need
  Tier best_tier = Tier::fp32;          // the fastest of them, which need not be the highest
};

}  // namespace scoria
