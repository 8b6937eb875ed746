#include <gtest/gtest.h>

#include <cstdlib>

#include "api/scripted_engine.hpp"
#include "support/system.hpp"
#include "trust/audit_log.hpp"
#include "trust/audit_reader.hpp"

namespace scoria::test {
namespace {

class Audit : public testing::Test {
 protected:
  void SetUp() override { test::set_scoria_home(home_.path()); }
  void TearDown() override { test::set_scoria_home(""); }

  Engine load(bool audit) const {
    return Engine(tiny_.path(), {.backend = EngineOptions::Backend::cpu, .audit = audit});
  }

  TemporaryFolder home_;
  TinyModel tiny_;
};

TEST_F(Audit, TheLibraryStoresNothingUnlessAsked) {
  EXPECT_EQ(read_all(load(false).generate("a", {.max_tokens = 2})).receipt, "");
  EXPECT_TRUE(std::filesystem::is_empty(home_.path()));
}

TEST_F(Audit, EachReplyIsRecordedHoweverItEnds) {
  const ReplyOptions options{.sampling = {.seed = 1}, .max_tokens = 40, .ignore_eos = true};
  Engine engine = load(true);
  const WholeReply whole = read_all(engine.generate("a", options));
  EXPECT_EQ(whole.pieces, read_all(load(false).generate("a", options)).pieces);

  Reply cancelled = engine.generate("a", options);
  cancelled.cancel();
  const std::string receipt = read_all(std::move(cancelled)).receipt;
  ASSERT_NE(engine.generate("a", options).next(), nullptr);  // and is then dropped

  const std::vector<std::string> lines = trust::last_lines(trust::default_audit_log(), 9);
  ASSERT_EQ(lines.size(), 3);
  EXPECT_EQ(trust::Receipt::parse(whole.receipt, "It").line, lines[0]);
  EXPECT_EQ(trust::Receipt::parse(receipt, "It").line, lines[1]);
  EXPECT_EQ(Json::parse(lines[0])["tokens"]["generated"], 40);
  EXPECT_EQ(Json::parse(lines[2])["finish"], "cancelled");
  EXPECT_GT(Json::parse(lines[2])["tokens"]["generated"], 0);
}

}  // namespace
}  // namespace scoria::test
