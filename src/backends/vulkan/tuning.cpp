#include "backends/vulkan/tuning.hpp"

#include <algorithm>
#include <bit>
#include <sstream>

#include "base/math.hpp"
#include "base/system.hpp"
#include "graph/step.hpp"

namespace scoria::vulkan {
namespace {

constexpr std::uint32_t kVectorBytes = 16;

// Up to here a head's whole context is cheaper for one workgroup than a second stage to merge splits.
constexpr std::uint32_t kUnsplitKeys = 256;

std::uint32_t largest_divisor(std::uint32_t number, std::uint32_t limit) {
  while (number % limit != 0) --limit;
  return limit;
}

}  // namespace

Tuning::Tuning(const Capabilities& caps) : caps_(caps) {
  std::istringstream settings(environment_variable("SCORIA_KNOBS").value_or(""));
  for (std::string name, value; std::getline(settings, name, '=') && std::getline(settings, value, ',');) {
    knobs_[name] = static_cast<std::uint32_t>(std::stoul(value));
  }
}

std::uint32_t Tuning::knob(std::string_view name, std::uint32_t usual) const {
  const auto set = knobs_.find(name);
  return set == knobs_.end() ? usual : set->second;
}

MatvecTile Tuning::matvec(const ProductShape& shape) const {
  MatvecTile tile{};
  // Each workgroup stages the whole input, so they are as tall as still gives every core some.
  tile.rows =
      knob("vr", std::clamp(std::bit_floor(shape.rows * 10 / (knob("vw", 18) * caps_.cores)), 8U, knob("vm", 64)));
  const bool long_rows = shape.groups * tile.rows >= knob("vl", 2048) && tile.rows <= 16 && caps_.max_threads >= 512;
  tile.threads = knob("vt", long_rows && shape.tokens == 1 ? 512 : 256);
  tile.ahead = shape.bits > 8 ? 1 : knob("va", 2);

  const std::uint32_t sums_bytes = (tile.threads * (shape.tokens + 1) + 64) * 4;
  const std::uint32_t group_bytes = shape.tokens * (shape.int8 ? 3 : 8) * kVectorBytes;
  const std::uint32_t room = (std::min(caps_.shared_bytes, knob("vs", 32) * 1024) - sums_bytes) / group_bytes;
  if (shape.groups <= room) {
    tile.chunk = shape.groups;
    return tile;
  }
  const auto turn = [&] { return tile.ahead * tile.threads / tile.rows; };
  if (turn() > room) tile.ahead = 1;
  while (turn() > room) tile.rows *= 2;
  tile.chunk = room / turn() * turn();
  return tile;
}

MatmulTile Tuning::matmul(const ProductShape& shape) const {
  MatmulTile tile{.tokens = knob("pt", 64), .rows = knob("pr", 128), .step = knob("ps", shape.int8 ? 2 : 1)};
  tile.threads = tile.rows / 4 * tile.tokens / 8;
  return tile;
}

MatmulTile Tuning::matmul_coopmat(const ProductShape& shape) const {
  const MatrixShape& matrix = caps_.subgroup_matrix;
  // A thread can hold about 128 sums.
  const std::uint32_t own = matrix.threads >= 32 ? 64 : 2 * matrix.threads;
  MatmulTile tile{.tokens = 2 * own, .rows = 2 * own, .step = 2, .own_tokens = own, .own_rows = own, .buffers = 1};
  if (ceil_div(shape.tokens, tile.tokens) * ceil_div(shape.rows, tile.rows) <= caps_.cores) tile.own_tokens /= 2;
  if (shape.tokens <= own) tile.tokens = own;
  tile = {.tokens = knob("mt", tile.tokens),
          .rows = knob("mr", tile.rows),
          .step = knob("ms", 2),
          .own_tokens = knob("mot", tile.own_tokens),
          .own_rows = knob("mor", tile.own_rows),
          .buffers = knob("mb", 1)};
  const std::uint32_t staged_bytes = (tile.rows + tile.tokens) * (4 * tile.step + 1) * kVectorBytes;
  if (shape.bits > 8 || staged_bytes > caps_.shared_bytes) tile.step = 1;
  tile.threads = tile.tokens / tile.own_tokens * (tile.rows / tile.own_rows) * matrix.threads;
  return tile;
}

AttentionTile Tuning::attention(const AttentionShape& shape) const {
  AttentionTile tile{.threads = 4 * kPageTokens};
  const std::uint32_t most_queries = shape.head_dim <= 256 ? 8 : 4;  // for registers and shared memory
  const std::uint32_t sharing_heads = largest_divisor(shape.heads / shape.kv_heads, most_queries);
  if (shape.tokens > kMaxMatvecTokens) {
    tile.heads = sharing_heads;
    tile.tokens = std::bit_floor(most_queries / sharing_heads);
  } else if (shape.keys > knob("au", kUnsplitKeys)) {
    tile.heads = sharing_heads;
    const std::uint32_t wanted = ceil_div(knob("aw", 2) * caps_.cores, shape.heads / tile.heads * shape.tokens);
    tile.splits = std::clamp(std::min(wanted, ceil_div(shape.keys, kPageTokens)), 1U, 64U);
  }
  return tile;
}

std::optional<AttentionTile> Tuning::attention_coopmat(const AttentionShape& shape, Tier tier) const {
  const MatrixShape& matrix = caps_.subgroup_matrix;
  if (shape.head_dim % matrix.k != 0 || shape.head_dim % matrix.n != 0) return std::nullopt;
  const bool in_registers = tier == Tier::coopmat2;
  AttentionTile tile{.threads = knob("as", 4) * matrix.threads, .tokens = knob("as", 4) * matrix.m};
  const std::uint32_t fewest_keys = std::max(tile.tokens / 2, 8 * matrix.threads / matrix.m);
  for (tile.keys = knob("ak", 2 * matrix.m); tile.keys >= fewest_keys; tile.keys /= 2) {
    const std::uint32_t per_query = in_registers ? matrix.n / 4 + 1 : 3 * tile.keys / 8 + 2;
    const std::uint32_t vectors = 2 * tile.keys * (shape.head_dim / 8 + 1) + tile.tokens * per_query;
    if (vectors * kVectorBytes <= caps_.shared_bytes) return tile;
  }
  return std::nullopt;
}

std::uint32_t Tuning::sampler_threads() const {
  return caps_.info.kind == DeviceInfo::Kind::software ? 256
                                                       : std::min(std::bit_floor(caps_.max_threads), knob("st", 1024));
}

// A software driver takes 10 to 30 seconds to compile an unrolled kernel and 1 for a rolled one, which runs up to ten
// times slower. Only the products of a real model earn that back.
bool Tuning::unrolls(std::uint64_t weight_bytes) const {
  return caps_.info.kind != DeviceInfo::Kind::software || weight_bytes >= 300'000;
}

// About 50 ms of a slow core's time, without and with matrix units.
std::uint64_t Tuning::flops_per_submission(Tier tier) const {
  constexpr std::uint64_t kGiga = 1'000'000'000;
  return caps_.cores * (tier >= Tier::coopmat ? 16 : 2) * kGiga;
}

}  // namespace scoria::vulkan
