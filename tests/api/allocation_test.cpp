#include "api/scripted_engine.hpp"
#include "support/allocation_count.hpp"

namespace scoria::test {
namespace {

TEST(Engine, AllocatesNothingWhileDecoding) {
  const TinyModel tiny;
  long of_model = 0;  // its thread's
  Script script{.next = [](std::span<const TokenId>, const Output&) { return 'a'; },
                .on_step = [&](const Step&) { of_model = allocations; }};
  Engine engine = scripted_engine(tiny, script);
  Reply reply = engine.generate(std::string(300, 'x'), {.sampling = {.repeat_penalty = 1.1F}});
  for (int token = 0; token < 100; ++token) reply.next();  // builds the programs
  ASSERT_GT(std::min(allocations, of_model), 0);
  const std::pair before(allocations, of_model);
  for (int token = 0; token < 1000; ++token) reply.next();
  EXPECT_EQ(std::pair(allocations, of_model), before);
  EXPECT_TRUE(std::holds_alternative<TextEvent>(*reply.next()));
}

}  // namespace
}  // namespace scoria::test
