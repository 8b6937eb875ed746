// Prints the time that the two CPU samplers take for a draw from 150,000 logits, on one core.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <random>
#include <vector>

#include "backends/cpu/constant_time_sampler.hpp"
#include "backends/cpu/sampler.hpp"

namespace scoria {
namespace {

constexpr int kVocabulary = 150'000;
constexpr std::array kDeviations{10.0F, 3.0F, 0.1F, 1e-40F};  // of the logits: from peaked to flat, and denormal

struct Row {
  const char* name;
  SamplerSettings settings;
  int recent = 0;
};

constexpr SamplerSettings kEverything{
    .temperature = 0.8F, .top_k = 40, .top_p = 0.95F, .min_p = 0.05F, .repeat_penalty = 1.1F};
constexpr std::array<Row, 6> kRows{{
    {"greedy", {}},
    {"temperature", {.temperature = 0.8F}},
    {"top-k", {.temperature = 0.8F, .top_k = 40}},
    {"top-p", {.temperature = 0.8F, .top_p = 0.95F}},
    {"all, 64 recent", kEverything, 64},
    {"all, 4096 recent", kEverything, kMaxPenaltyLength},
}};

double median_milliseconds(decltype(cpu::draw_token)& draw, const Row& row, float deviation) {
  std::mt19937 random(1);
  std::vector<float> logits(kVocabulary);
  std::ranges::generate(logits, [&] { return std::normal_distribution<float>()(random) * deviation; });
  std::vector<TokenId> recent(static_cast<std::size_t>(row.recent));
  std::ranges::generate(recent, [&] { return static_cast<TokenId>(random() % kVocabulary); });
  std::array<double, 51> times{};
  for (std::int32_t position = 0; double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    draw(logits, row.settings, recent, ++position);
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace
}  // namespace scoria

int main() {
  using namespace scoria;
  fmt::print("{:<18}{:>10}{:>14}{:>19}\n", "Settings", "Deviation", "Ordinary, ms", "Constant-time, ms");
  for (const Row& row : kRows) {
    for (const float deviation : kDeviations) {
      fmt::print("{:<18}{:>10}{:>14.3f}{:>19.3f}\n", row.name, deviation,
                 median_milliseconds(cpu::draw_token, row, deviation),
                 median_milliseconds(cpu::draw_token_in_constant_time, row, deviation));
    }
  }
}
