// The self-test must fail for back ends that are wrong in the ways that kernels go wrong.
#include "selftest/selftest.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <set>

#include "backends/cpu/cpu_backend.hpp"
#include "base/error.hpp"
#include "quant/half.hpp"

namespace scoria::selftest {
namespace {

struct Fault {
  std::function<void(Op&)> op = [](Op&) {};
  std::function<void(Step&)> step = [](Step&) {};
  std::function<void(std::vector<float>&)> result = [](std::vector<float>&) {};
};

class FaultyProgram : public Program {
 public:
  FaultyProgram(std::unique_ptr<Program> sound, Fault fault) : sound_(std::move(sound)), fault_(std::move(fault)) {}

  Ticket submit(const Step& step, std::span<const float> input) override {
    Step changed = step;
    fault_.step(changed);
    return sound_->submit(changed, input);
  }
  std::vector<float> read_rows(ValueId result, RowRange rows) override {
    std::vector<float> numbers = sound_->read_rows(result, rows);
    fault_.result(numbers);
    return numbers;
  }
  std::vector<KernelTime> profile(const Step& step, std::span<const float> input) override {
    return sound_->profile(step, input);
  }

 private:
  std::unique_ptr<Program> sound_;
  Fault fault_;
};

class FaultyBackend : public Backend {
 public:
  FaultyBackend(const CacheShape& cache, Fault fault)
      : sound_(cpu::make_backend(
            {.cache = cache, .precision = cache.int8 ? Precision::fast : Precision::exact, .threads = 1})),
        fault_(std::move(fault)) {}

  std::unique_ptr<Program> compile(const Plan& plan) override {
    Plan changed = plan;
    std::ranges::for_each(changed.ops, fault_.op);
    return std::make_unique<FaultyProgram>(sound_->compile(changed), fault_);
  }
  std::string description() const override { return "faulty"; }
  int queue_depth() const override { return sound_->queue_depth(); }
  std::span<const TokenId> wait(Ticket ticket) override { return sound_->wait(ticket); }
  MemoryUse memory_use() const override { return sound_->memory_use(); }

 private:
  std::unique_ptr<Backend> sound_;
  Fault fault_;
};

std::vector<Result> run_with(const Fault& fault, std::string_view filter, Arithmetic arithmetic) {
  const auto make = [&](const CacheShape& cache, Precision) { return std::make_unique<FaultyBackend>(cache, fault); };
  return run({.make_backend = make, .arithmetic = arithmetic}, filter);
}

// Under the loosest bounds, every matching case passes without the fault and fails with it.
void expect_caught(std::string_view filter, const Fault& fault) {
  ASSERT_FALSE(case_names(filter).empty()) << filter;
  for (const Result& result : run_with({}, filter, Arithmetic::reduced)) EXPECT_TRUE(result.passed()) << result.name;
  for (const Result& result : run_with(fault, filter, Arithmetic::reduced)) {
    EXPECT_FALSE(result.passed()) << result.name << ": " << result.error << " of " << result.bound;
    EXPECT_NE(result.detail, "");
  }
}

template <typename Kind>
Fault in_op(const std::function<void(Kind&)>& change) {
  return {.op = [=](Op& op) {
    if (auto* match = std::get_if<Kind>(&op)) change(*match);
  }};
}

Fault in_last_projection(const std::function<void(op::Projection&)>& change) {
  return in_op<op::Product>([=](op::Product& product) { change(product.projections.back()); });
}

Fault in_mixture(const std::function<void(Mixture&)>& change) {
  return in_op<op::Experts>([=](op::Experts& experts) {
    auto changed = std::make_shared<Mixture>(*experts.mixture);
    change(*changed);
    experts.mixture = std::move(changed);
  });
}

Fault in_spans(const std::function<void(Span&)>& change) {
  return {.step = [=](Step& step) { std::ranges::for_each(step.spans, change); }};
}

Fault in_outputs(const std::function<void(Output&)>& change) {
  return {.step = [=](Step& step) { std::ranges::for_each(step.outputs, change); }};
}

TEST(Selftest, CatchesWrongNumbers) {
  expect_caught("product/Q4_0", {.result = [](auto& all) { all.back() = 0; }});
  expect_caught("product/Q8_0", {.result = [](auto& all) { all[1] = std::numeric_limits<float>::quiet_NaN(); }});
  expect_caught("embed/F16", {.result = [](auto& all) { all.pop_back(); }});
  expect_caught("large-sum/F16", {.result = [](auto& all) { all[0] = half_to_float(float_to_half(all[0])); }});
}

TEST(Selftest, HoldsEachArithmeticToItsOwnBound) {
  const Fault in_f16{.result = [](auto& all) {
    for (float& x : all) x = half_to_float(float_to_half(x));
  }};
  EXPECT_FALSE(run_with(in_f16, "product/F32/few", Arithmetic::f32).at(0).passed());
  EXPECT_FALSE(run_with(in_f16, "product/F32/few", Arithmetic::f16_cache).at(0).passed());
  EXPECT_TRUE(run_with(in_f16, "product/F32/few", Arithmetic::reduced).at(0).passed());
}

TEST(Selftest, CatchesWrongProloguesAndEpilogues) {
  expect_caught("fused/rms-norm", in_op<op::Product>([](op::Product& product) { product.norm->eps = 0; }));
  expect_caught("fused/layer-norm", in_op<op::Product>([](auto& product) { product.norm->kind = Norm::Kind::rms; }));
  expect_caught("fused/bias-residual", in_last_projection([](auto& last) { last.bias.reset(); }));
  expect_caught("fused/gated-silu", in_last_projection([](auto& last) { last.activation = Activation::gelu; }));
  expect_caught("rope-halves", in_last_projection([](auto& last) { last.rope->pairing = Rope::Pairing::adjacent; }));
}

TEST(Selftest, CatchesWrongAttention) {
  const Fault one_key_more = in_op<op::Attention>([](op::Attention& attention) { ++attention.window; });
  expect_caught("1x3x64-window", one_key_more);
  expect_caught("window-frees-pages", one_key_more);
  expect_caught("deep/1x1x64", in_op<op::Attention>([](op::Attention& attention) { attention.window = 1100; }));
}

TEST(Selftest, CatchesWrongCapsSinksAndPools) {
  expect_caught("256-window-cap", in_op<op::Attention>([](auto& attention) { attention.cap = 0; }));
  expect_caught("-sinks", in_op<op::Attention>([](auto& attention) { attention.sinks.reset(); }));
  expect_caught("attention/shared", in_spans([](Span& span) { span.pages.whole = span.pages.window; }));
}

TEST(Selftest, AsksForAnInt8CacheAndCatchesWrongAttentionWithinItsWiderBounds) {
  const auto passes = [](const Fault& fault, std::string_view name) {
    const auto make = [&](const CacheShape& cache, Precision) {
      EXPECT_TRUE(cache.int8);
      return std::make_unique<FaultyBackend>(cache, fault);
    };
    return run({.make_backend = make, .precision = Precision::fast, .arithmetic = Arithmetic::reduced}, name)
        .at(0)
        .passed();
  };
  const Fault one_key_more = in_op<op::Attention>([](op::Attention& attention) { ++attention.window; });
  const Fault wrong_scale = in_op<op::Attention>([](op::Attention& attention) { attention.scale *= 1.1F; });
  for (const auto& [name, fault] :
       {std::pair{"int8-cache/attention-shallow-1x8x64", one_key_more}, {"int8-cache/uneven", wrong_scale}}) {
    EXPECT_TRUE(passes({}, name)) << name;
    EXPECT_FALSE(passes(fault, name)) << name;
  }
}

TEST(Selftest, CatchesWrongNorms) {
  expect_caught("norm/heads", in_op<op::Normalize>([](op::Normalize& op) {
                  if (!op.norm.scale) op.norm.head_dim = 0;
                }));
  expect_caught("norm/epilogues/fused", in_op<op::Normalize>([](auto& op) { op.factor.reset(); }));
  expect_caught("norm/epilogues/fused", in_op<op::Normalize>([](auto& op) { op.residual.reset(); }));
  for (const std::string_view filter : {"-rope-cache", "fused/scale-sigmoid"}) {
    expect_caught(filter, in_spans([](Span& span) { span.rope_shift = 0; }));
  }
}

TEST(Selftest, CatchesWrongPointwiseOps) {
  expect_caught("fused/scale-sigmoid", in_op<op::Product>([](auto& product) { product.projections[0].scale = 1; }));
  expect_caught("pointwise/", in_op<op::SoftCap>([](auto& op) { op.cap *= 1.05F; }));
  expect_caught("pointwise/ops", in_op<op::Scale>([](auto& op) { op.factor *= 1.05F; }));
  expect_caught("pointwise/ops", in_op<op::Columns>([](auto& op) { op.first = 0; }));
}

TEST(Selftest, CatchesWrongExperts) {
  expect_caught("experts/256", in_mixture([](Mixture& mixture) { mixture.renormalize = true; }));
  expect_caught("experts/128", in_mixture([](Mixture& mixture) { mixture.expert_scales.reset(); }));
  expect_caught("experts/ties", in_mixture([](Mixture& mixture) { --mixture.chosen; }));
  expect_caught("experts/biases", in_mixture([](Mixture& mixture) { mixture.activation = Activation::silu; }));
  expect_caught("experts/biases", in_mixture([](Mixture& mixture) {
                  mixture.experts.back().down_bias = mixture.experts.front().down_bias;
                }));
  expect_caught("experts/block/Q4_K", in_op<op::Experts>([](auto& op) { op.residual.reset(); }));
  expect_caught("experts/block/BF16/fused", in_op<op::Experts>([](auto& op) { op.norm.value().eps = 0; }));
}

TEST(Selftest, CatchesWrongRecurrences) {
  expect_caught("recurrent/convolution", in_op<op::Convolve>([](auto& op) { op.bias.reset(); }));
  expect_caught("delta/tiled", in_op<op::DeltaRule>([](auto& op) { op.net.sharing = DeltaNet::Sharing::grouped; }));
  expect_caught("delta/grouped", in_op<op::DeltaRule>([](auto& op) { std::swap(op.decay, op.strength); }));
  expect_caught("recurrent/scan", in_op<op::SelectiveScan>([](auto& op) { std::swap(op.write, op.read); }));
}

TEST(Selftest, CatchesWrongSlotsOfState) {
  const Fault overwrites_snapshots = in_spans([](Span& span) { span.state_in = span.state_out = span.sequence; });
  const Fault never_starts_afresh =
      in_spans([](Span& span) { span.first_position = std::max(span.first_position, 1); });
  for (const std::string_view filter : {"recurrent/convolution", "delta/grouped", "scan/132x16"}) {
    expect_caught(filter, overwrites_snapshots);
    expect_caught(filter, never_starts_afresh);
  }
}

TEST(Selftest, CatchesWrongSamplers) {
  expect_caught("sampler/flat", in_outputs([](Output& out) { out.sampler.top_k += out.sampler.top_k > 1 ? 1 : 0; }));
  expect_caught("sampler/ordinary", in_outputs([](Output& out) { out.sampler.top_p *= 0.8F; }));
  expect_caught("sampler/ordinary", in_outputs([](Output& out) { out.sampler.min_p *= 0.7F; }));
  expect_caught("sampler/peaked", in_outputs([](Output& out) { out.sampler.seed &= 0xFFFFFFFF; }));
  expect_caught("sampler/penalty", in_outputs([](Output& out) { out.recent = out.recent.first(1); }));
  expect_caught("sampler/pending", in_outputs([](Output& out) {
                  if (out.recent.size() > kMaxQueuedSteps) out.recent = out.recent.last(kMaxQueuedSteps - 1);
                }));
}

TEST(Selftest, AnErrorFailsItsCaseAndTheRestStillRun) {
  const Fault refusing{.op = [](Op&) { fail(ErrorKind::device, "No such kernel."); }};
  const std::vector<Result> results = run_with(refusing, "product/BF16", Arithmetic::f32);
  ASSERT_EQ(results.size(), 3);
  for (const Result& result : results) {
    EXPECT_FALSE(result.passed());
    EXPECT_EQ(result.detail, "No such kernel.");
  }
}

TEST(Selftest, NamesAreDistinctAndMatchInAnyCase) {
  const std::vector<std::string> names = case_names();
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size());
  EXPECT_EQ(case_names("PRODUCT/q5_k/one"), std::vector<std::string>{"product/Q5_K/one"});
  EXPECT_TRUE(case_names("nothing like it").empty());
}

}  // namespace
}  // namespace scoria::selftest
