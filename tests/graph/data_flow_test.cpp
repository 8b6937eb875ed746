#include "graph/data_flow.hpp"

#include "graph/fusion.hpp"
#include "graph/helpers.hpp"

namespace scoria {
namespace {

TEST(DataFlow, CountsTheHostAmongTheReaders) {
  Graph graph({});
  const Tensor x = input(graph, 8);
  graph.keep(x);
  const Tensor sum = x + x;
  const std::vector<int> readers = count_readers(graph.plan());
  EXPECT_EQ(readers.at(x.id), 3);
  EXPECT_EQ(readers.at(sum.id), 0);
}

TEST(DataFlow, FindsTheHeadBehindItsAdjustmentsAndBeforeOtherProducts) {
  Graph graph({});
  const Tensor x = input(graph, 8);
  const Tensor logits = soft_cap(linear(x, zeros(5, 8)) * 2, 30) + zeros(1, 5);
  graph.keep(linear(x, zeros(7, 8)));
  EXPECT_EQ(find_head(graph.plan()), nullptr);
  sample(logits);
  for (const Plan& plan : {graph.plan(), fuse(graph.plan())}) {
    const op::Product* const head = find_head(plan);
    ASSERT_NE(head, nullptr);
    EXPECT_EQ(head->projections.front().weight.rows, 5);
  }
}

}  // namespace
}  // namespace scoria
