#include "api/scripted_engine.hpp"
#include "support/allocation_count.hpp"

namespace scoria::test {
namespace {

TEST(Engine, AllocatesNothingWhileDecoding) {
  const TinyModel tiny;
  Script script{.next = [](std::span<const TokenId>, const Output&) { return 'a'; }};
  Engine engine = scripted_engine(tiny, script);
  Reply reply = engine.generate(std::string(300, 'x'), {.sampling = {.repeat_penalty = 1.1F}});
  reply.next();  // builds the programs
  ASSERT_GT(allocations, 0);
  const long before = allocations;
  for (int token = 0; token < 1000; ++token) reply.next();
  EXPECT_EQ(allocations, before);
  EXPECT_TRUE(std::holds_alternative<TextEvent>(*reply.next()));
}

}  // namespace
}  // namespace scoria::test
