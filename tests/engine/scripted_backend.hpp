// A back end that does no arithmetic: a rule says which token comes next.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "engine/devices.hpp"
#include "engine/generator.hpp"
#include "graph/check_step.hpp"

namespace scoria::test {

struct Script {
  // `visible` is the output's sequence up to its own token, as Pool::whole holds it; empty for a model without that
  // pool.
  using Rule = std::function<TokenId(std::span<const TokenId> visible, const Output& output)>;

  Rule next;
  std::function<void(const Step&)> on_step;  // may throw, as a failing device does
  int queue_depth = kMaxQueuedSteps;
  double cost_per_token = 1;  // of those after a step's first; at 1 no draft pays
  std::vector<StepShape> compiled;
  std::vector<std::pair<StepShape, double>> tuned;  // with the seconds allowed
  std::vector<TokenId> prompt;                      // what play() saw before its first token

  // Emits `ids`, then '!' for ever.
  void play(std::vector<TokenId> ids) {
    next = [this, ids = std::move(ids), count = std::size_t{0}](std::span<const TokenId> visible,
                                                                const Output&) mutable {
      if (count == 0) prompt.assign(visible.begin(), visible.end());
      return count++ < ids.size() ? ids[count - 1] : '!';
    };
  }
};

// Keeps token ids where a device keeps keys and values, so a wrong page or pending token changes what the rule sees.
// It allocates nothing after its construction.
class ScriptedCache {
 public:
  ScriptedCache(const Script& script, const CacheShape& shape)
      : script_(script), cells_(shape.pages.whole, Page{}), sampled_(shape.sequences) {
    visible_.reserve(cells_.size() * kPageTokens);
  }

  void run(const Step& step, std::vector<TokenId>& tokens) {
    if (script_.on_step) script_.on_step(step);
    for (const Span& span : step.spans) {
      if (cells_.empty()) break;
      int position = span.first_position;
      for (const TokenId token : span.tokens) {
        cell(span, position) = token == kPendingToken ? std::max(0, sampled(span, position)) : token;
        ++position;
      }
    }
    tokens.clear();
    for (const Output& output : step.outputs) tokens.push_back(sample(step, output));
  }

 private:
  using Page = std::array<TokenId, kPageTokens>;

  TokenId& cell(const Span& span, int position) {
    return cells_.at(span.pages.whole[position / kPageTokens]).at(position % kPageTokens);
  }

  TokenId& sampled(const Span& span, int position) { return sampled_.at(span.sequence).at(position % kMaxQueuedSteps); }

  TokenId sample(const Step& step, const Output& output) {
    int row = output.row;
    auto span = step.spans.begin();
    for (; row >= std::ssize(span->tokens); ++span) row -= static_cast<int>(span->tokens.size());
    const int end = span->first_position + row + 1;
    visible_.clear();
    for (int position = 0; position < end && !cells_.empty(); ++position) visible_.push_back(cell(*span, position));
    return sampled(*span, end) = script_.next(visible_, output);
  }

  const Script& script_;
  std::vector<Page> cells_;
  std::vector<std::array<TokenId, kMaxQueuedSteps>> sampled_;
  std::vector<TokenId> visible_;
};

class ScriptedBackend final : public Backend {
 public:
  ScriptedBackend(Script& script, const CacheShape& shape) : script_(script), shape_(shape), cache_(script, shape) {
    for (std::vector<TokenId>& tokens : results_) tokens.reserve(shape.sequences);
  }

  std::string description() const override { return "a script"; }
  int queue_depth() const override { return script_.queue_depth; }
  double relative_cost(int tokens) const override { return 1 + script_.cost_per_token * (tokens - 1); }
  std::span<const TokenId> wait(Ticket ticket) override { return results_.at(ticket % kMaxQueuedSteps); }
  MemoryUse memory_use() const override { return {}; }

  std::unique_ptr<Program> compile(const Plan& plan) override {
    script_.compiled.push_back(plan.shape);
    return std::make_unique<ScriptedProgram>(*this, plan);
  }

  std::vector<TunedKernel> tune(const Plan& plan, const Step& step, double seconds) override {
    StepChecker(plan, shape_).check(step, {});
    script_.tuned.emplace_back(plan.shape, seconds);
    return {TunedKernel{}};
  }

 private:
  class ScriptedProgram final : public Program {
   public:
    ScriptedProgram(ScriptedBackend& backend, const Plan& plan) : backend_(backend), checker_(plan, backend.shape_) {}

    Ticket submit(const Step& step, std::span<const float> input) override {
      checker_.check(step, input);
      backend_.cache_.run(step, backend_.results_.at((backend_.latest_ + 1) % kMaxQueuedSteps));
      return ++backend_.latest_;
    }

    std::vector<float> read_rows(ValueId /*result*/, RowRange /*rows*/) override { return {}; }
    std::vector<KernelTime> profile(const Step& /*step*/, std::span<const float> /*input*/) override { return {}; }

   private:
    ScriptedBackend& backend_;
    StepChecker checker_;
  };

  Script& script_;
  CacheShape shape_;
  ScriptedCache cache_;
  Ticket latest_ = 0;
  std::array<std::vector<TokenId>, kMaxQueuedSteps> results_;
};

inline Device scripted_device(Script& script) {
  return {.open = [&script](const CacheShape& shape) { return std::make_unique<ScriptedBackend>(script, shape); },
          .reason = "for a test"};
}

// Since it does no arithmetic, any model can stand in for one that has `layout`.
inline Generator scripted_generator(Script& script, Model model, const CacheLayout& layout) {
  std::vector<Site> sites;
  sites.push_back({scripted_device(script).open(layout.shape(1))});
  return {Runner({.model = std::move(model), .logits = Logits::readable}, std::move(sites)), layout, layout.shape(1)};
}

}  // namespace scoria::test
