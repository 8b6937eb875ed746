// The order in which a model gives things up, under made-up costs.
#include "engine/concessions.hpp"

#include <gtest/gtest.h>

#include "models/tiny_model.hpp"

namespace scoria {
namespace {

constexpr Sizes kWanted{.context = 8192, .step_tokens = 2048, .sequences = 32, .contexts = 4};

// In MB. All that is wanted takes 8,412.
int cost_of(const Sizes& sizes) {
  const int layers = test::TinyModel::kLayers - sizes.host_layers;
  const int embedding = sizes.host_embedding > 0 || sizes.host_layers > 0 ? 0 : 500;
  const int cache = sizes.context * sizes.contexts * layers / (sizes.int8_cache > 0 ? 48 : 24);
  return 1000 * layers + embedding + cache + sizes.step_tokens / 4 + 2 * sizes.sequences + 240;
}

class Conceding : public testing::Test {
 protected:
  std::optional<Sizes> within(int budget) const {
    return least_conceded(kWanted, ladder_for(model_, kWanted, purpose_, freedom_),
                          [&](const Sizes& sizes) { return cost_of(sizes) <= budget; });
  }

  test::TinyModel tiny_;
  Model model_{tiny_.checkpoint(), 64};
  Purpose purpose_{.options = {.sequences = {32, false}, .contexts = {4, false}}};
  Freedom freedom_{.has_host = true, .may_round_cache = true};
};

TEST_F(Conceding, GivesUpTheLeastHarmfulThatWillDo) {
  const std::vector<std::pair<int, Sizes>> cases{
      {8412, kWanted},
      {8411, {8192, 2048, 32, 2}},
      {5000, {.context = 8192, .step_tokens = 2048, .sequences = 32, .contexts = 1, .host_embedding = 1}},
      {4500, {.context = 8192, .step_tokens = 512, .sequences = 32, .contexts = 1, .host_embedding = 1}},
      {4330, {8192, 2048, 32, 1, 1, 1}},
      {3700, {5120, 512, 4, 1, 1, 1}},
      {3420, {2048, 128, 8, 1, 1, 1}},
      // Once the CPU has a layer, the cramped sizes would gain little.
      {3400, {.context = 8192, .step_tokens = 1024, .sequences = 32, .contexts = 1, .host_layers = 1}},
  };
  for (const auto& [budget, sizes] : cases) EXPECT_TRUE(within(budget) == sizes) << budget;
  EXPECT_FALSE(within(270).has_value());
}

TEST_F(Conceding, AlwaysFitsAndNeverTakesMoreOfTheCpuForMoreMemory) {
  int host_layers = test::TinyModel::kLayers;
  for (int budget = 400; budget < 9000; budget += 7) {
    const Sizes sizes = within(budget).value();
    EXPECT_LE(cost_of(sizes), budget);
    EXPECT_LE(sizes.host_layers, host_layers) << budget;
    host_layers = sizes.host_layers;
  }
}

TEST_F(Conceding, NeverChangesWhatIsFixed) {
  purpose_ = {.context = 8192, .options = {.step_tokens = 2048, .sequences = {32}, .contexts = {4}}};
  freedom_.may_round_cache = false;
  for (int budget = 900; budget < 9000; budget += 100) {
    Sizes sizes = within(budget).value();
    sizes.host_embedding = sizes.host_layers = 0;
    EXPECT_TRUE(sizes == kWanted) << budget;
  }
  purpose_.options.placement.emplace();
  EXPECT_FALSE(within(8411).has_value());
}

TEST_F(Conceding, StopsAtTheKindThatIsAllowed) {
  purpose_.options.concessions = Concessions::slight;
  EXPECT_TRUE(within(4400).has_value());
  EXPECT_FALSE(within(4399).has_value());
  purpose_.options.concessions = Concessions::none;
  EXPECT_FALSE(within(8411).has_value());
}

}  // namespace
}  // namespace scoria
