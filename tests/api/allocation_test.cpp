#include <cstdlib>
#include <new>

#include "api/scripted_engine.hpp"

namespace {

thread_local long allocations = 0;

}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes == 0 ? 1 : bytes);
}

void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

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
