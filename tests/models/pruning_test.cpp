// The tables of a pruned checkpoint. tests/exactness/test_pruning.py holds its logits against transformers.
#include "models/pruning.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "formats/weight_store.hpp"
#include "models/model.hpp"
#include "models/tiny_model.hpp"

namespace scoria::test {
namespace {

Weight embedding_of(const Checkpoint& checkpoint) {
  return checkpoint.weights().get({.name = "token_embd.weight"});
}

Weight head_of(const Checkpoint& checkpoint) {
  return checkpoint.weights().get({.name = "output.weight"});
}

TEST(Pruning, KeepsTheChosenRowsAndLeavesTheWholeModelAlone) {
  const TinyModel tiny;
  const Checkpoint whole = tiny.checkpoint();
  const std::vector<TokenId> kept{1, 2, 40, TinyModel::kVocabulary - 1};
  const Checkpoint smaller = pruned(whole, kept);
  for (const auto table_of : {embedding_of, head_of}) {
    ASSERT_EQ(table_of(smaller).rows, 4);
    for (int row = 0; row < 4; ++row) {
      EXPECT_EQ(table_of(smaller).slice_rows(row, 1).decode(), table_of(whole).slice_rows(kept[row], 1).decode());
    }
  }
  EXPECT_EQ(Model(smaller, 8).config().vocab_size, 4);
  EXPECT_EQ(smaller.token_ids(), TinyModel::kVocabulary);
  EXPECT_EQ(Model(whole, 8).config().vocab_size, TinyModel::kVocabulary);
}

TEST(Pruning, ConsecutiveIdsGiveAView) {
  const TinyModel tiny;
  const Checkpoint whole = tiny.checkpoint();
  EXPECT_EQ(head_of(pruned(whole, std::vector{3, 4, 5})).data, head_of(whole).row(3));
}

TEST(Pruning, TiedTablesStayTied) {
  const TinyModel tiny({.type = "gpt2"});
  const Checkpoint smaller = pruned(tiny.checkpoint(), std::vector{3, 5});
  EXPECT_EQ(head_of(smaller).data, embedding_of(smaller).data);
}

TEST(Pruning, RefusesIdsThatAreOutOfOrderOrOutOfRange) {
  const TinyModel tiny;
  for (const std::vector<TokenId>& ids :
       {std::vector<TokenId>{}, {2, 2}, {3, 1}, {-1, 0}, {0, TinyModel::kVocabulary}}) {
    EXPECT_THROW(pruned(tiny.checkpoint(), ids), Error);
  }
}

TEST(Pruning, IdsAndRowsMapBothWays) {
  const KeptTokens kept(std::vector{1, 4, 5}, 7);
  EXPECT_THAT(kept.rows_of(std::vector{5, 0, -1, 7, 1}), testing::ElementsAre(2, 0));
  EXPECT_EQ(kept.id_of(1), 4);
  EXPECT_TRUE(kept.has_dropped(6));
  EXPECT_FALSE(kept.has_dropped(7));
  EXPECT_EQ(KeptTokens().row_of(9), 9);
}

}  // namespace
}  // namespace scoria::test
