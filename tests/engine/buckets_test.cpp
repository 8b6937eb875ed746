#include "engine/buckets.hpp"

#include <gtest/gtest.h>

namespace scoria {
namespace {

constexpr int kContext = 4096;

StepShape bucket_of(int sequences, int tokens, int first_position) {
  const std::vector<TokenId> ids(tokens);
  return bucket_for({.spans = std::vector(sequences, Span{.first_position = first_position, .tokens = ids}),
                     .outputs = std::vector<Output>(sequences)},
                    kContext);
}

TEST(Buckets, RepliesAloneMakeADecodingStep) {
  EXPECT_EQ(bucket_of(8, 1, 0), (StepShape{8, 8, kShortDepth, false}));
  EXPECT_EQ(bucket_of(9, 1, kShortDepth - 1), (StepShape{16, 16, kShortDepth, true}));
  EXPECT_EQ(bucket_of(32, 1, kShortDepth), (StepShape{32, 32, kContext, true}));
  EXPECT_EQ(bucket_of(9, 2, 0), (StepShape{32, 32, kContext, false}));
}

TEST(Buckets, APromptPaysForOneOutput) {
  EXPECT_EQ(bucket_of(1, 9, 0), (StepShape{16, 1, kContext, false}));
  EXPECT_EQ(bucket_of(1, 1025, 0), (StepShape{2048, 1, kContext, false}));
}

}  // namespace
}  // namespace scoria
