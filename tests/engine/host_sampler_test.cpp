#include "engine/host_sampler.hpp"

#include <gmock/gmock.h>

#include <scoria/error.hpp>

namespace scoria {
namespace {

using testing::ElementsAre;

// The parameter says whether it draws in constant time.
class HostSamplers : public testing::TestWithParam<bool> {
 protected:
  // Greedy draws from the logits 3, 2, 1 and 0.
  static std::vector<TokenId> reply(int length, Steering steering, MaskSource masks = nullptr) {
    HostSampler sampler({}, std::move(steering), std::move(masks), GetParam());
    std::vector<TokenId> tokens;
    while (std::ssize(tokens) < length) {
      sampler.prepare();
      tokens.push_back(sampler.draw(std::vector{3.0F, 2.0F, 1.0F, 0.0F}, tokens));
    }
    return tokens;
  }
};

INSTANTIATE_TEST_SUITE_P(Both, HostSamplers, testing::Bool());

TEST_P(HostSamplers, SubtractThePresencePenaltyOnce) {
  EXPECT_THAT(reply(5, {.presence_penalty = 1.5F}), ElementsAre(0, 1, 0, 0, 0));
}

TEST_P(HostSamplers, SubtractTheFrequencyPenaltyEachTime) {
  EXPECT_THAT(reply(6, {.frequency_penalty = 0.75F}), ElementsAre(0, 0, 1, 0, 1, 2));
}

TEST_P(HostSamplers, PutTheMaskBeforeABiasAndADictatedToken) {
  const std::vector<std::uint32_t> mask{0b0110};
  const MaskSource masks = [&](std::optional<TokenId>) { return std::span(mask); };
  EXPECT_THAT(reply(1, {.logit_bias = {{2, 5.0F}, {3, 50.0F}}}, masks), ElementsAre(2));
  const auto dictate = [](std::optional<TokenId> previous) { return previous ? 3 : 2; };
  EXPECT_THAT(reply(2, {.dictate = dictate}, masks), ElementsAre(2, 1));
}

TEST(HostSampler, RefusesAChainOfSamplersInConstantTime) {
  const Steering steering{.reshape = [](std::span<float>) {}};
  EXPECT_NO_THROW(HostSampler({}, steering, nullptr, false));
  EXPECT_THAT([&] { HostSampler({}, steering, nullptr, true); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("--constant-time")));
}

}  // namespace
}  // namespace scoria
