#include <algorithm>
#include <new>

#include "api/scripted_engine.hpp"
#include "base/operating_system.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

class Faults : public testing::Test {
 protected:
  Engine load() {
    script_.next = [](std::span<const TokenId> visible, const Output&) {
      return std::ranges::count(visible, '?') > 0 ? kNonFiniteLogits : 'k';
    };
    Device device = scripted_device(script_);
    device.open = [this, open = device.open](const CacheShape& cache) {
      ++rebuilds_;
      return open(cache);
    };
    Engine engine = detail::EngineAccess::load(tiny_.path(), device, {.parallel = 1}, 0);
    rebuilds_ = 0;
    return engine;
  }

  static std::string answer(Engine& engine) { return read_all(engine.generate("x", {.max_tokens = 2})).text; }

  static bool is_spoilt(Engine& engine) {
    return fails_with(ErrorKind::device, {"not finite"}, [&] { engine.generate("?").next(); });
  }

  TinyModel tiny_;
  Script script_;
  int rebuilds_ = 0;
};

TEST_F(Faults, AReplyThatWaitsOutlivesTheFailureOfOneThatRuns) {
  Engine engine = load();
  Reply running = engine.generate("some text");
  running.next();
  Reply waiting = engine.generate("other text", {.max_tokens = 3});
  script_.on_step = [this](const Step&) {
    if (rebuilds_ == 0) throw std::bad_alloc();
  };
  EXPECT_THROW(running.next(), std::bad_alloc);
  EXPECT_FALSE(engine.healthy());
  EXPECT_EQ(read_all(std::move(waiting)).text, "kkk");
  EXPECT_TRUE(engine.healthy());
}

TEST_F(Faults, OnlyThreeSpoiltRepliesInARowRebuildTheDevice) {
  Engine engine = load();
  for (int round = 0; round < 3; ++round) {
    EXPECT_TRUE(is_spoilt(engine) && is_spoilt(engine));
    EXPECT_EQ(answer(engine), "kk");
  }
  EXPECT_EQ(rebuilds_, 0);
  EXPECT_TRUE(is_spoilt(engine) && is_spoilt(engine) && is_spoilt(engine));
  EXPECT_FALSE(engine.healthy());
  EXPECT_EQ(answer(engine), "kk");
  EXPECT_EQ(rebuilds_, 1);
}

TEST(Engine, GivesNoTokenFromAFileThatHasBeenCut) {
  if (kIsWindows) GTEST_SKIP() << "Windows lets nobody cut a mapped file";
  const TinyModel tiny;
  Engine engine(tiny.path(), {.backend = EngineOptions::Backend::cpu, .threads = 2});
  read_all(engine.generate("x", {.max_tokens = 2}));
  std::filesystem::resize_file(tiny.path() / "model.safetensors", 0);
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_TRUE(
        fails_with(ErrorKind::bad_file, {"model.safetensors", "was cut"}, [&] { engine.generate("y").next(); }));
  }
  EXPECT_FALSE(engine.healthy());
}

}  // namespace
}  // namespace scoria::test
