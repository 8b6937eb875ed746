#include <gtest/gtest.h>

#include "quantize/presets.hpp"
#include "quantize/sample_source.hpp"
#include "support/fails_with.hpp"

namespace scoria::quantize {
namespace {

using test::fails_with;
using test::type_of;
using Recipes = test::WithSampleSource;

constexpr std::string_view kHandWritten = R"(# For the laptop
scoria recipe 1
*           q4_k_m
attn_*      0-1, 6-  q8_0   # the ends
blk.3.ffn_up.weight  bf16
ffn_down    2        q5_k
output               q5_k
)";

TEST_F(Recipes, LaterRulesTakeThePlaceOfEarlierOnes) {
  write_sample_source(folder, {.layers = 8});
  const Recipe recipe = open().parse(kHandWritten);
  const std::pair<const char*, const char*> expected[] = {
      {"token_embd.weight", "Q4_K"},   {"output.weight", "Q5_K"},         {"blk.1.attn_k.weight", "Q8_0"},
      {"blk.2.attn_k.weight", "Q4_K"}, {"blk.3.attn_v.weight", "Q6_K"},   {"blk.7.attn_q.weight", "Q8_0"},
      {"blk.3.ffn_up.weight", "BF16"}, {"blk.1.ffn_down.weight", "Q5_0"}, {"blk.2.ffn_down.weight", "Q5_1"},
  };
  for (const auto& [tensor, type] : expected) EXPECT_EQ(type_of(recipe, tensor), type) << tensor;
}

TEST_F(Recipes, AFileReadsAlikeHoweverItWasSaved) {
  write_sample_source(folder, {.layers = 8});
  const Quantizer quantizer = open();
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : kHandWritten) windows += c == '\n' ? "\r\n" : c == ' ' ? "\t" : std::string(1, std::toupper(c));
  std::string utf16 = "\xFF\xFE";
  for (const char c : kHandWritten) utf16 += {c, '\0'};
  for (const std::string& bytes : {windows, utf16}) {
    EXPECT_EQ(quantizer.named(home.write("my récipe.txt", bytes).string()).text(),
              quantizer.parse(kHandWritten).text());
  }
}

TEST_F(Recipes, TheTextGivesTheRecipeBack) {
  for (const bool tied : {false, true}) {
    write_sample_source(folder, {.layers = 8, .tied = tied});
    const Quantizer quantizer = open();
    std::vector recipes{quantizer.parse(kHandWritten), quantizer.smallest()};
    for (const std::string_view name : preset_names()) recipes.push_back(quantizer.named(name));
    for (const Recipe& recipe : recipes) EXPECT_EQ(quantizer.parse(recipe.text()).matrices, recipe.matrices);
  }
}

TEST_F(Recipes, TheSummaryGivesSharesOfTheWeights) {
  // The head has 16,384 of 245,760 weights: (16,384 * 16 + 229,376 * 8.5) / 245,760 = 9 bits.
  EXPECT_EQ(open().parse("scoria recipe 1\n* q8_0\noutput f16").summary(), "q8_0 93%, f16 7%; 9.0 bits a weight");
}

TEST_F(Recipes, AFaultIsNamedWithItsLine) {
  const Quantizer quantizer = open();
  const auto refuses = [&](std::string_view rules, std::initializer_list<std::string_view> words) {
    return fails_with(ErrorKind::invalid_argument, words,
                      [&] { quantizer.parse(fmt::format("scoria recipe 1\r\n{}", rules)); });
  };
  EXPECT_TRUE(refuses("* q8_0\nfnn_up q4_k", {"line 3", "fnn_up", "ffn_up"}));
  EXPECT_TRUE(refuses("* q8_0\nffn_up 2-9 q4_k", {"line 3", "layers 0-1"}));
  EXPECT_TRUE(refuses("* iq2_s", {"line 2", "iq2_s", "q4_k_m"}));
  EXPECT_TRUE(refuses("* 1-0 q8_0", {"line 2", "1-0"}));
  EXPECT_TRUE(refuses("* 99999999999 q8_0", {"line 2", "99999999999"}));
  EXPECT_TRUE(refuses("q8_0", {"line 2", "A rule is"}));
  EXPECT_TRUE(refuses("attn_* q8_0", {"no type", "output.weight"}));
  EXPECT_TRUE(fails_with(ErrorKind::invalid_argument, {"scoria recipe 1"}, [&] { quantizer.parse("* q8_0"); }));
  EXPECT_TRUE(fails_with(ErrorKind::invalid_argument, {"scoria recipe 1"}, [&] { quantizer.parse(""); }));
  EXPECT_TRUE(fails_with(ErrorKind::unsupported, {"Update"}, [&] { quantizer.parse("scoria recipe 2\n* q8_0"); }));
  EXPECT_TRUE(fails_with(ErrorKind::invalid_argument, {"q3_k_m", "q4_k_m"}, [&] { quantizer.named("q3_k_m"); }));
}

TEST_F(Recipes, AutomaticOnesFitTheirBudgetAndKeepFusedMatricesAlike) {
  Quantizer quantizer = open();
  const std::uint64_t least = quantizer.cost_of(quantizer.smallest());
  EXPECT_FALSE(quantizer.filling(least - 1, stored_bytes));
  const std::uint64_t most = quantizer.cost_of(quantizer.named("q8_0"));
  for (std::uint64_t budget = least; budget <= most; budget += (most - least) / 9) {
    const Recipe recipe = quantizer.filling(budget, stored_bytes).value();
    EXPECT_LE(quantizer.cost_of(recipe), budget);
    EXPECT_GT(quantizer.cost_of(recipe), budget - budget / 20);
    EXPECT_EQ(type_of(recipe, "blk.1.ffn_gate.weight"), type_of(recipe, "blk.1.ffn_up.weight"));
    EXPECT_EQ(type_of(recipe, "blk.1.attn_q.weight"), type_of(recipe, "blk.1.attn_v.weight"));
  }
  EXPECT_EQ(quantizer.filling(10 * most, stored_bytes).value().text(), quantizer.named("q8_0").text());
}

TEST_F(Recipes, AnEmbeddingThatCostsNothingGetsEightBitsUnlessItIsTheHead) {
  const Cost on_device = [](std::string_view name, const WeightType& type, std::int64_t rows, std::int64_t cols) {
    return name == "token_embd.weight" ? 0 : type.bytes(rows * cols);
  };
  EXPECT_EQ(type_of(open().smallest(on_device), "token_embd.weight"), "Q8_0");
  write_sample_source(folder, {.tied = true});
  EXPECT_EQ(type_of(open().smallest(on_device), "token_embd.weight"), "Q4_K");
}

}  // namespace
}  // namespace scoria::quantize
