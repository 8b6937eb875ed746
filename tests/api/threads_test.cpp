#include <atomic>
#include <future>
#include <semaphore>
#include <thread>

#include "api/scripted_engine.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

using namespace std::chrono_literals;

// Each token is the one after the token before it. The engine runs ahead of its readers as a real one does.
class Threads : public testing::Test {
 protected:
  Engine load(int parallel) {
    script_.next = [](std::span<const TokenId> visible, const Output&) { return (visible.back() + 1) % 128; };
    return detail::EngineAccess::load(tiny_.path(), scripted_device(script_),
                                      {.speculate = EngineOptions::Speculation::none, .parallel = parallel}, 1);
  }

  TinyModel tiny_;
  Script script_;
};

TEST_F(Threads, EachOfManyGetsItsOwnReplies) {
  Engine engine = load(3);
  std::vector<std::jthread> threads;
  for (char first = 'A'; first < 'I'; ++first) {
    threads.emplace_back([&engine, first] {
      const std::string expected{char(first + 1), char(first + 2), char(first + 3)};
      for (int round = 0; round < 50; ++round) {
        engine.generate("dropped").next();
        EXPECT_EQ(read_all(engine.generate(std::string(1, first), {.max_tokens = 3})).text, expected);
      }
    });
  }
}

TEST_F(Threads, AsManyRepliesShareAStepAsWereAskedFor) {
  std::atomic<std::size_t> most = 0;
  script_.on_step = [&](const Step& step) { most = std::max(most.load(), step.spans.size()); };
  Engine engine = load(3);
  std::vector<Reply> replies;
  for (const char* prompt : {"a", "b", "c", "d", "e"}) replies.push_back(engine.generate(prompt, {.max_tokens = 9}));
  for (Reply& reply : replies) EXPECT_EQ(read_all(std::move(reply)).generated_tokens, 9);
  EXPECT_EQ(most, 3);
  EXPECT_TRUE(fails_with(ErrorKind::invalid_argument, {"parallel", "not 0"}, [&] { load(0); }));
}

TEST_F(Threads, CancellingWakesAReaderWhoseTurnHasNotCome) {
  std::counting_semaphore steps(0);
  std::binary_semaphore may_go_on(0);
  std::atomic<bool> is_held = true;
  script_.on_step = [&](const Step&) {
    steps.release();
    if (is_held) may_go_on.acquire();
  };
  Engine engine = load(1);
  const Reply running = engine.generate("a");
  Reply waiting = engine.generate("b");
  auto reader = std::async(std::launch::async, [&] { return *waiting.next(); });
  steps.acquire();
  waiting.cancel();
  is_held = false;
  may_go_on.release();
  const FinishEvent finish = std::get<FinishEvent>(reader.get());
  EXPECT_EQ(finish.reason, FinishReason::cancelled);
  EXPECT_EQ(finish.generated_tokens, 0);
}

TEST_F(Threads, AWaitEndsAtItsLimitEvenWithinAStep) {
  std::promise<void> release;
  script_.on_step = [held = release.get_future().share()](const Step&) { held.wait(); };
  Engine engine = load(1);
  Reply reply = engine.generate("a", {.max_tokens = 1});
  for (const auto limit : {std::chrono::milliseconds::min(), 0ms, 5ms}) EXPECT_FALSE(reply.wait_for(limit));
  release.set_value();
  EXPECT_TRUE(reply.wait_for(std::chrono::milliseconds::max()));
  EXPECT_EQ(read_all(std::move(reply)).text, "b");
}

TEST_F(Threads, ACancelledReplyGivesNothingThatTheModelMadeMeanwhile) {
  Engine engine = load(1);
  Reply unread = engine.generate("a", {.max_tokens = 3});
  read_all(engine.generate("p", {.max_tokens = 1}));
  unread.cancel();
  const WholeReply rest = read_all(std::move(unread));
  EXPECT_EQ(rest.text, "");
  EXPECT_EQ(rest.reason, FinishReason::cancelled);
}

TEST_F(Threads, AnEngineRefusesWhatItWasNotLoadedFor) {
  Engine engine = load(1);
  EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"`embed`"}, [&] { (void)engine.embed({"a"}); }));
  EXPECT_TRUE(
      fails_with(ErrorKind::invalid_argument, {"not 0"}, [&] { (void)engine.generate("a", {.max_tokens = 0}); }));
}

}  // namespace
}  // namespace scoria::test
