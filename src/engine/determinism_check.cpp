#include "engine/determinism_check.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/error.hpp"
#include "engine/host_sampler.hpp"
#include "engine/load.hpp"
#include "engine/trial_step.hpp"

namespace scoria {
namespace {

constexpr int kReply = 12;
constexpr int kPausedReply = kPageTokens + kReply;  // a request is admitted with a page to spare
constexpr int kLongPrompt = 600;                    // takes two chunks of 512, and a snapshot of recurrent state
constexpr int kLeastContext = 768;
constexpr int kSpareContext = 256;  // by which the two loads differ
constexpr int kDeepestLongRope = 16384;
constexpr std::array kNeighbourPrompts{1, 40, kShortDepth - 4, 70, 3, kShortDepth + 30, 130};

struct Reply {
  std::vector<TokenId> tokens;
  std::vector<std::size_t> logits;  // a hash of each token's; empty if the device drew them
  int cached_tokens = 0;
};

std::size_t hash_of(std::span<const float> logits) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(logits.data()), logits.size_bytes()});
}

// `want` may be the longer.
Repetition compare(const Reply& got, const Reply& want) {
  Repetition result{.cached_tokens = got.cached_tokens};
  for (std::size_t i = 0; i < got.tokens.size() && result.fault.empty(); ++i) {
    if (!got.logits.empty() && got.logits.at(i) != want.logits.at(i)) {
      result.fault = fmt::format("The logits of the reply's token {} differ.", i + 1);
    } else if (got.tokens[i] != want.tokens.at(i)) {
      result.fault = fmt::format("The reply's token {} is {}, not {}.", i + 1, got.tokens[i], want.tokens[i]);
    }
  }
  return result;
}

struct Case {
  std::string name;
  Request request;
  Reply alone;
};

class Check {
 public:
  Check(const Checkpoint& checkpoint, const Device& device, const Device& twin)
      : checkpoint_(checkpoint), device_(device), twin_(twin) {}

  int run(std::string_view filter, const std::function<void(const Repetition&)>& report) {
    load();
    int count = 0;
    const auto in_circumstance = [&](const std::string& name, const auto& repeat) {
      if (name.find(filter) == std::string::npos) return;
      ++count;
      for (const Case& one : cases_) {
        generator_->reset();
        Repetition result = repeat(one);
        result.name = fmt::format("{}/{}", name, one.name);
        report(result);
      }
    };
    in_circumstance("cold", [&](const Case& one) { return compare(watch(one.request), one.alone); });
    in_circumstance("cached", [&](const Case& one) { return cached(one); });
    in_circumstance("beside-7", [&](const Case& one) { return among_others(one, true); });
    in_circumstance("device-sampler", [&](const Case& one) { return among_others(one, false); });
    in_circumstance("logprobs", [&](const Case& one) { return with_logprobs(one); });
    in_circumstance("next-turn", [&](const Case& one) { return next_turn(one); });
    // These give up the cache that the model was loaded with.
    if (layout_.needs.whole || layout_.needs.window > 0) {
      in_circumstance("paused", [&](const Case& one) { return paused(one); });
    }
    for (const int chunk : {1, 17, 200, 512}) {
      in_circumstance(fmt::format("chunks-of-{}", chunk), [&](const Case& one) { return in_chunks(one, chunk); });
    }
    in_circumstance("loaded-otherwise", [&](const Case& one) { return loaded_otherwise(one); });
    return count;
  }

 private:
  void load() {
    if (!checkpoint_.generates()) refuse_generation();
    const int longest = checkpoint_.config().context_length;
    if (longest < kLeastContext + kSpareContext) {
      fail(ErrorKind::unsupported, "The check needs a context of {} tokens, and this model takes {}. Use another.",
           kLeastContext + kSpareContext, longest);
    }
    const int long_rope = Model(checkpoint_, std::min(longest, kDeepestLongRope)).long_rope_after();
    const bool crosses = long_rope > kReply && long_rope + 2 * kPageTokens + kSpareContext <= longest;
    context_ = std::max(kLeastContext, crosses ? long_rope + 2 * kPageTokens : 0);
    const Batch all{.sequences = kNeighbourPrompts.size() + 1, .positions = kLeastContext};
    generator_.emplace(load_generator(checkpoint_, device_, context_ + kSpareContext, Logits::readable,
                                      {.batches = {all}, .contexts = {2}}));
    layout_ = generator_->layout();

    // Halfway through their replies the last two pass a position at which the arithmetic changes.
    add_case("greedy", kLongPrompt, 0);
    add_case("seeded", kShortDepth - kReply / 2, 1);
    if (crosses) add_case("longrope", long_rope - kReply / 2, 1);
  }

  void add_case(std::string name, int prompt, float temperature) {
    Request request{.prompt = tokens(prompt),
                    .sampling = {.settings = {.temperature = temperature, .seed = 30}},
                    .max_tokens = kPausedReply};
    generator_->reset();
    Reply alone = watch(request);
    request.max_tokens = kReply;
    cases_.push_back({std::move(name), std::move(request), std::move(alone)});
  }

  std::vector<TokenId> tokens(int count) const { return random_tokens(generator_->runner().model(), count, count); }

  // Runs a request, and all that have started, to their ends.
  Reply finish(Request request) {
    Reply reply;
    const RequestId id = generator_->start(std::move(request));
    while (!generator_->idle()) {
      for (const Update& update : generator_->advance()) {
        if (update.ending == Ending::non_finite_logits) fail_on_non_finite_logits();
        if (update.request != id) continue;
        reply.tokens.push_back(update.token);
        reply.cached_tokens = update.cached_tokens;
      }
    }
    return reply;
  }

  // Likewise, with its tokens drawn on the host.
  Reply watch(Request request, Steering steering = {}) {
    std::vector<std::size_t> hashes;
    steering.reshape = [&](std::span<float> logits) { hashes.push_back(hash_of(logits)); };
    request.host_sampler = std::make_shared<HostSampler>(request.sampling, std::move(steering), nullptr);
    Reply reply = finish(std::move(request));
    reply.logits = std::move(hashes);
    return reply;
  }

  // The back end's cache must hold `cache`.
  void schedule_anew(const CacheLayout& layout, const CacheShape& cache) {
    Runner runner = std::move(generator_->runner());
    generator_.emplace(std::move(runner), layout, cache);
  }

  Repetition cached(const Case& one) {
    finish(one.request);
    return compare(watch(one.request), one.alone);
  }

  // Some are replying when it arrives, and the last begins as it does.
  Repetition among_others(const Case& one, bool watched) {
    constexpr std::size_t kEarly = 3;
    for (std::size_t i = 0; i < kNeighbourPrompts.size(); ++i) {
      Request other{.prompt = tokens(kNeighbourPrompts[i]), .max_tokens = kReply + static_cast<int>(i)};
      if (i + 1 == kNeighbourPrompts.size()) {
        const std::size_t common = std::min(other.prompt.size(), one.request.prompt.size());
        std::copy_n(one.request.prompt.begin(), common, other.prompt.begin());
      }
      generator_->start(std::move(other));
      if (i < kEarly) generator_->advance();
    }
    return compare(watched ? watch(one.request) : finish(one.request), one.alone);
  }

  Repetition with_logprobs(const Case& one) {
    Request request = one.request;
    request.scores_prompt = true;
    return compare(watch(request, {.top_logprobs = 1}), one.alone);
  }

  Repetition next_turn(const Case& one) {
    Request request = one.request;
    std::ranges::copy(std::span(one.alone.tokens).first(kReply), std::back_inserter(request.prompt));
    std::ranges::copy(tokens(5), std::back_inserter(request.prompt));
    const Reply cold = watch(request);
    generator_->reset();
    finish(one.request);
    return compare(watch(request), cold);
  }

  // The cache just admits it beside an older request, which then needs another page.
  Repetition paused(const Case& one) {
    CacheShape cache = layout_.shape(2);
    const PerPool<int> older = layout_.page_quota(2 * kPageTokens);
    const PerPool<int> own = layout_.page_quota(static_cast<int>(one.request.prompt.size()) + kPageTokens);
    for (const Pool pool : kPools) cache.pages[pool] = older[pool] + own[pool];
    schedule_anew(layout_, cache);

    generator_->start({.prompt = tokens(kPageTokens), .max_tokens = kPausedReply});
    Request request = one.request;
    request.max_tokens = kPausedReply;
    Repetition result = compare(watch(request), one.alone);
    if (generator_->occupancy().pauses == 0) result.fault = "The request was never paused.";
    return result;
  }

  Repetition in_chunks(const Case& one, int chunk) {
    CacheLayout layout = layout_;
    layout.step_tokens = std::min(layout.chunk_for(chunk), layout.step_tokens);
    schedule_anew(layout, layout.shape(1));
    return compare(watch(one.request), one.alone);
  }

  // As a replay does: one slot, and nothing that asks for logits. Only the mode keeps them all the same.
  Repetition loaded_otherwise(const Case& one) {
    if (generator_->layout().context != context_) {
      generator_.reset();
      generator_.emplace(
          load_generator(checkpoint_, twin_, context_, twin_.deterministic ? Logits::sampled_only : Logits::readable));
    }
    Repetition result = compare(finish(one.request), one.alone);
    if (result.fault.empty() && hash_of(generator_->runner().read_logits()) != one.alone.logits.at(kReply - 1)) {
      result.fault = "The logits of the reply's last token differ.";
    }
    return result;
  }

  const Checkpoint& checkpoint_;
  const Device& device_;
  const Device& twin_;
  int context_ = 0;  // that every case fits
  std::optional<Generator> generator_;
  CacheLayout layout_;  // of the first load
  std::vector<Case> cases_;
};

}  // namespace

int check_determinism(const Checkpoint& checkpoint, const Device& device, const Device& twin, std::string_view filter,
                      const std::function<void(const Repetition&)>& report) {
  return Check(checkpoint, device, twin).run(filter, report);
}

}  // namespace scoria
