// Ops that take each number by itself, at whole and at ragged widths.
#include "selftest/cases.hpp"

namespace scoria::selftest {
namespace {

void whole_widths(Scenario& s) {
  constexpr int kCols = 1092;  // more than one pass of a workgroup
  const Weight gate = s.matrix("F32", 1, 96);
  s.set_graph([=](Graph& g) {
    const Tensor x = input(g, kCols);
    const Tensor middle = columns(x, 36, 96);
    for (const Tensor result : {sigmoid(x), x * -0.37F, soft_cap(x, 1.5F), middle, columns(x, 0, 4),
                                columns(x, 4, kCols - 4), x * linear(middle, gate)}) {
      g.keep(result);
    }
  });
  s.add_chat_steps();
}

// Logits as Gemma caps them and as Granite scales them, for a vocabulary that is no multiple of anything.
void ragged_head(Scenario& s) {
  const std::array heads{s.matrix("F32", kVocabulary + 1, 96), s.matrix("F32", kVocabulary + 1, 96)};
  const Weight bias = s.bias(kVocabulary + 1);
  s.set_graph([=](Graph& g) {
    const Tensor x = select_outputs(input(g, 96));
    const Tensor logits = soft_cap(linear(x, heads[0]), 2);
    g.keep(logits);
    g.keep(sigmoid((linear(x, heads[1]) + bias) * 0.4F));
    sample(logits);
  });
  s.add_step(kTiled, {{0, 60}, {1, 5}}).draws = {{.row = 64}, {.row = 7}, {.row = 59}};
  s.add_step(kOneToken, {{0, 1}}).draws = {{.row = 0}};
}

}  // namespace

void add_pointwise_cases(Cases& cases) {
  cases.push_back({"pointwise/ops", whole_widths});
  add_fused_and_separate(cases, "pointwise/ragged-head", ragged_head);
}

}  // namespace scoria::selftest
