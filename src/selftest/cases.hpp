// The table of cases. Each distinct shape costs a GPU a pipeline compile, so they are few and small.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "selftest/scenario.hpp"
#include "selftest/selftest.hpp"

namespace scoria::selftest {

struct Case {
  std::string name;
  std::function<void(Scenario&)> write;
  bool fused = true;
};

using Cases = std::vector<Case>;

struct NamedShape {
  std::string_view name;
  StepShape shape;
};

// One for each family of product kernels.
inline constexpr std::array<NamedShape, 3> kShapes{{{"one", kOneToken}, {"few", kEightTokens}, {"tiled", kTiled}}};

// Adds "NAME/one", "NAME/few" and "NAME/tiled": the graph that `write` sets, with the usual steps.
void add_for_each_shape(Cases& cases, std::string_view name, const std::function<void(Scenario&)>& write);

// Adds "NAME/fused" and "NAME/separate": the same graph and steps, with and without fuse().
void add_fused_and_separate(Cases& cases, std::string_view name, const std::function<void(Scenario&)>& write);

void add_product_cases(Cases& cases);
void add_fusion_cases(Cases& cases);
void add_norm_cases(Cases& cases);
void add_pointwise_cases(Cases& cases);
void add_attention_cases(Cases& cases);
void add_expert_cases(Cases& cases);
void add_recurrent_cases(Cases& cases);
void add_sampler_cases(Cases& cases);
void add_range_cases(Cases& cases);
void add_int8_cache_cases(Cases& cases);  // after all others

}  // namespace scoria::selftest
