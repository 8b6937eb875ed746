#include "api/perplexity.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "api/model_source.hpp"
#include "base/display.hpp"
#include "base/error.hpp"
#include "base/math.hpp"
#include "base/thread_pool.hpp"
#include "engine/context.hpp"
#include "engine/token_pass.hpp"

namespace scoria {
namespace {

// A model's files, read as far as it takes to check the request.
struct Subject {
  Subject(const std::filesystem::path& path, const EngineOptions& options)
      : source(path, options), tokenizer(source.tokenizer()) {}

  const ModelConfig& config() const { return source.checkpoint().config(); }
  int vocabulary() const { return config().vocab_size; }
  std::string origin() const { return source.files().origin(); }

  ModelSource source;
  Tokenizer tokenizer;
};

// Embeddings are padded to different sizes, and converters drop rows at the end, such as Gemma 3's token for an image.
void check_same_vocabulary(const Subject& a, const Subject& b) {
  const auto differ = [&](const std::string& how) {
    fail(ErrorKind::unsupported, "{} and {} have different vocabularies: {}. Compare two forms of one model.",
         a.origin(), b.origin(), how);
  };
  const int shared = std::min(a.vocabulary(), b.vocabulary());
  const Subject& larger = a.vocabulary() > shared ? a : b;
  for (TokenId id = shared; id < larger.vocabulary(); ++id) {
    if (larger.tokenizer.is_control(id) || larger.tokenizer.token_bytes(id).empty()) continue;
    differ(fmt::format("{} tokens and {}", a.vocabulary(), b.vocabulary()));
  }
  for (TokenId id = 0; id < shared; ++id) {
    const std::string ours = a.tokenizer.token_bytes(id);
    const std::string theirs = b.tokenizer.token_bytes(id);
    if (ours != theirs) differ(fmt::format("token {} is {} and {}", id, in_quotes(ours), in_quotes(theirs)));
  }
}

// Consecutive pieces of a text, each after a BOS if the model wants one. All but a window's first token are predicted.
class Windows {
 public:
  Windows(const Tokenizer& tokenizer, std::string_view text, int context)
      : tokenizer_(tokenizer), ids_(tokenizer.encode(text)) {
    const std::vector<TokenId> added = tokenizer.encode_with_bos_eos("");
    if (!added.empty() && added.front() == tokenizer.bos()) prefix_ = {added.front()};
    piece_ = static_cast<std::size_t>(context) - prefix_.size();
    if (prefix_.empty() && ids_.size() % piece_ == 1) ids_.pop_back();  // nothing would come before it
    if (ids_.empty()) {
      fail(ErrorKind::bad_file, "The text is too short to have a token to predict. Use a longer one.");
    }
  }

  void check_predictable_by(const Subject& source) const {
    const TokenId largest = std::ranges::max(ids_);
    if (largest < source.vocabulary()) return;
    fail(ErrorKind::bad_file, "The text has the token {}, which {} cannot predict. Remove it from the text.",
         in_quotes(tokenizer_.token_bytes(largest)), source.origin());
  }

  std::size_t count() const { return ceil_div(ids_.size(), piece_); }
  std::size_t predicted_tokens() const { return ids_.size() - (prefix_.empty() ? count() : 0); }

  std::vector<TokenId> operator[](std::size_t index) const {
    const std::span<const TokenId> rest = std::span(ids_).subspan(index * piece_);
    std::vector<TokenId> window = prefix_;
    for (const TokenId id : rest.first(std::min(piece_, rest.size()))) window.push_back(id);
    return window;
  }

 private:
  Tokenizer tokenizer_;
  std::vector<TokenId> ids_;
  std::vector<TokenId> prefix_;
  std::size_t piece_ = 0;
};

// One position's distribution over the next token.
class Prediction {
 public:
  explicit Prediction(std::span<const float> logits)
      : logits_(logits), top_(static_cast<std::size_t>(std::ranges::max_element(logits) - logits.begin())) {
    const double largest = logits[top_];
    double sum = 0;
    for (const float logit : logits) sum += std::exp(logit - largest);
    log_sum_ = largest + std::log(sum);
    if (!std::isfinite(log_sum_)) fail_on_non_finite_logits();
  }

  std::size_t top() const { return top_; }
  double log_probability(std::size_t token) const { return logits_[token] - log_sum_; }

  // Given that the token is one of the first `count`.
  Prediction among_first(std::size_t count) const {
    return count == logits_.size() ? *this : Prediction(logits_.first(count));
  }

  // KL(this || other)
  double divergence_to(const Prediction& other) const {
    double sum = 0;
    for (std::size_t token = 0; token < logits_.size(); ++token) {
      const double log_p = log_probability(token);
      if (const double p = std::exp(log_p); p > 0) sum += p * (log_p - other.log_probability(token));
    }
    return sum;
  }

 private:
  std::span<const float> logits_;
  std::size_t top_;
  double log_sum_ = 0;
};

// Of one position, or summed over many.
struct Scores {
  double loss = 0;
  double reference_loss = 0;
  double divergence = 0;
  double agreements = 0;

  void add(const Scores& more) {
    loss += more.loss;
    reference_loss += more.reference_loss;
    divergence += more.divergence;
    agreements += more.agreements;
  }
};

// `reference_logits` may be empty.
Scores score(std::span<const float> logits, std::span<const float> reference_logits, TokenId next) {
  const auto target = static_cast<std::size_t>(next);
  const Prediction ours(logits);
  if (reference_logits.empty()) return {.loss = -ours.log_probability(target)};
  const Prediction theirs(reference_logits);
  const std::size_t shared = std::min(logits.size(), reference_logits.size());
  return {.loss = -ours.log_probability(target),
          .reference_loss = -theirs.log_probability(target),
          .divergence = theirs.among_first(shared).divergence_to(ours.among_first(shared)),
          .agreements = ours.top() == theirs.top() ? 1.0 : 0.0};
}

class Measurement {
 public:
  // The model, and then the reference if there is one.
  Measurement(std::vector<Generator> generators, int threads) : generators_(std::move(generators)), pool_(threads) {
    result_.device = generators_.front().runner().description();
    result_.context = generators_.front().runner().model().context();
  }

  PerplexityResult run(const Windows& windows, const PerplexityProgress& progress) {
    for (std::size_t index = 0; index < windows.count(); ++index) {
      const std::vector<TokenId> window = generators_.front().runner().model().kept_tokens().rows_of(windows[index]);
      ++result_.windows;
      // The last token runs too: under LongRoPE, the window's whole length decides the angles.
      std::vector<TokenPass> passes;
      passes.reserve(generators_.size());
      for (Generator& generator : generators_) passes.emplace_back(generator, window);
      while (passes.front().position() + 1 < std::ssize(window)) {
        score_step(passes, std::span(window).subspan(static_cast<std::size_t>(passes.front().position()) + 1));
        progress(result_, static_cast<std::int64_t>(windows.predicted_tokens()));
      }
    }
    return result_;
  }

 private:
  void score_step(std::vector<TokenPass>& passes, std::span<const TokenId> targets) {
    const int first = passes.front().position();
    const std::vector<float> logits = passes.front().next_logits();
    const auto positions = static_cast<std::size_t>(passes.front().position() - first);
    const std::vector<float> reference = passes.size() > 1 ? passes.back().next_logits() : std::vector<float>();
    std::vector<Scores> rows(std::min(positions, targets.size()));
    pool_.for_each(std::ssize(rows), [&](std::int64_t task) {
      const auto row = static_cast<std::size_t>(task);
      const auto row_of = [&](std::span<const float> all) {
        const std::size_t width = all.size() / positions;
        return all.subspan(row * width, width);
      };
      rows[row] = score(row_of(logits), row_of(reference), targets[row]);
    });
    for (const Scores& row : rows) sums_.add(row);  // in order, so that the threads do not change the bits

    result_.tokens += std::ssize(rows);
    const auto count = static_cast<double>(result_.tokens);
    result_.perplexity = std::exp(sums_.loss / count);
    if (reference.empty()) return;
    result_.comparison = PerplexityResult::Comparison{.perplexity = std::exp(sums_.reference_loss / count),
                                                      .kl_divergence = sums_.divergence / count,
                                                      .top_token_agreement = sums_.agreements / count};
  }

  std::vector<Generator> generators_;
  ThreadPool pool_;
  Scores sums_;
  PerplexityResult result_;
};

}  // namespace

PerplexityResult measure_perplexity(const std::filesystem::path& model,
                                    const std::optional<std::filesystem::path>& reference, std::string_view text,
                                    const EngineOptions& options, const PerplexityProgress& progress) {
  Subject ours(model, options);
  int context = choose_context(options.context, ours.config());
  std::optional<Subject> theirs;
  if (reference) {
    check_same_vocabulary(ours, theirs.emplace(*reference, EngineOptions{.quant = "none"}));
    theirs->source.prune_like(ours.source.kept_tokens());
    context = std::min(context, choose_context(options.context, theirs->config()));
  }
  const Windows windows(ours.tokenizer, text, context);
  windows.check_predictable_by(ours);
  if (theirs) windows.check_predictable_by(*theirs);

  const Device device = select_device(options);
  std::vector<Generator> generators;
  generators.reserve(2);
  generators.push_back(ours.source.load_generator(device, {context, Logits::readable}));
  if (theirs) generators.push_back(theirs->source.load_generator(device, {context, Logits::readable}));
  const int threads = std::min<int>(options.threads.value_or(available_threads()), kMaxStepOutputs);
  return Measurement(std::move(generators), threads).run(windows, progress);
}

}  // namespace scoria
