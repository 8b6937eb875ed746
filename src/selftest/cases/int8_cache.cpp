// The int8 cache: other cases over again, and numbers that only a format with scales could get wrong.
#include <algorithm>
#include <cmath>

#include "selftest/cases.hpp"

namespace scoria::selftest {
namespace {

// Each way to read a cache, and each op that writes one.
constexpr std::array<std::string_view, 12> kRepeated{"attention/shallow/2x1x80",
                                                     "attention/shallow/2x4x128",
                                                     "attention/shallow/1x2x256-window-cap",
                                                     "attention/shallow/1x8x64-window-sinks",
                                                     "attention/shallow/1x4x512",
                                                     "attention/deep/1x1x256",
                                                     "attention/deep/2x2x24-window-cap-sinks",
                                                     "attention/shared",
                                                     "attention/stale-nan",
                                                     "norm/heads-rope-cache/fused",
                                                     "fused/qkv-mixed-types/one",
                                                     "fused/qkv-mixed-types/tiled"};

// Neighbouring runs of keys differ 256-fold in size, which the queries make up for. Some runs are zeros, with no scale
// to divide by, and a row ends in the middle of one.
void uneven_runs(Scenario& s) {
  constexpr int kDims = 112;
  constexpr std::size_t kRun = 32;
  std::array<std::vector<float>, 3> tables;
  for (std::vector<float>& table : tables) table = s.normal(std::size_t{kVocabulary} * kDims);
  auto& [queries, keys, values] = tables;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const std::size_t token = i / kDims;
    const std::size_t run = i % kDims / kRun;
    const float size = run % 2 == 0 ? 16 : 1.0F / 16;
    queries[i] /= size;
    keys[i] *= token % 5 == run ? 0 : size;
    values[i] *= static_cast<float>((token + run) % 3);
  }
  const std::array weights{f32_weight(kDims, queries), f32_weight(kDims, keys), f32_weight(kDims, values)};
  const AttentionOptions options{.layer = s.layer(), .head_dim = kDims, .scale = 2 / std::sqrt(float{kDims})};
  s.set_graph([=](Graph& g) {
    const std::array qkv{embed_tokens(g, weights[0]), embed_tokens(g, weights[1]), embed_tokens(g, weights[2])};
    g.keep(causal_attention(qkv[0], qkv[1], qkv[2], options));
  });
  s.add_chat_steps();
}

}  // namespace

void add_int8_cache_cases(Cases& cases) {
  const auto add = [&](Case added) {
    std::ranges::replace(added.name, '/', '-');  // so that a filter for the original does not match it
    added.name.insert(0, kInt8Cases);
    cases.push_back(std::move(added));
  };
  for (const std::string_view name : kRepeated) {
    add(cases.at(static_cast<std::size_t>(std::ranges::find(cases, name, &Case::name) - cases.begin())));
  }
  add({"uneven-runs", uneven_runs});
}

}  // namespace scoria::selftest
