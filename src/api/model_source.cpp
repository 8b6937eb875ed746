#include "api/model_source.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <utility>

#include "api/pruning.hpp"
#include "api/weight_choice.hpp"
#include "base/ascii.hpp"
#include "base/display.hpp"
#include "base/log.hpp"
#include "engine/fitter.hpp"
#include "engine/ranks/followers.hpp"
#include "models/pruning.hpp"
#include "text/tokenizer/load.hpp"
#include "trust/hex.hpp"

namespace scoria {
namespace {

constexpr std::string_view kNone = "none";

quantize::Progress progress_in_log() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kPause(5);
  return [next = Clock::now() + kPause, kPause](std::uint64_t done, std::uint64_t total) mutable {
    if (Clock::now() < next) return;
    next = Clock::now() + kPause;
    log_info("Quantized {} of {}.", human_size(done), human_size(total));
  };
}

}  // namespace

ModelSource::ModelSource(const std::filesystem::path& model, EngineOptions engine, SourceOptions options)
    : engine_(std::move(engine)), options_(std::move(options)), files_(model), checkpoint_(read(files_)) {
  if (options_.is_traced && !may_quantize()) provenance_ = trace_provenance(files_, engine_);
}

Checkpoint ModelSource::read(const ModelFiles& files) const {
  return options_.may_embed ? Checkpoint(files, options_.pooling) : Checkpoint(files);
}

const Tokenizer& ModelSource::tokenizer() {
  if (!tokenizer_) {
    const Tokenizer whole = load_tokenizer(files_);
    kept_ = tokens_to_keep(files_, whole, checkpoint_.config().vocab_size, engine_);
    tokenizer_ = whole.restricted_to(kept_);
  }
  return *tokenizer_;
}

const KeptTokens& ModelSource::kept_tokens() {
  if (engine_.prune || engine_.prune_sample) tokenizer();
  return kept_;
}

void ModelSource::prune_like(const KeptTokens& other) {
  if (!other.is_pruned()) return;
  tokenizer();  // or it would choose again later
  const int vocabulary = checkpoint_.config().vocab_size;
  kept_ = KeptTokens({other.ids().begin(), std::ranges::lower_bound(other.ids(), vocabulary)}, vocabulary);
}

// The first rows take as much memory as the kept ones, and need not be read or copied.
Checkpoint ModelSource::to_measure(const Checkpoint& whole) const {
  if (!kept_.is_pruned()) return whole;
  std::vector<TokenId> first(kept_.ids().size());
  std::iota(first.begin(), first.end(), 0);
  return pruned(whole, first);
}

// Those who ask for exact numbers, or for a publisher's own weights, get others only if they ask for that too.
bool ModelSource::may_quantize() const {
  if (options_.recipe) return true;
  if (!engine_.quant) {
    const bool wants_originals = engine_.precision == EngineOptions::Precision::exact || engine_.require_signed;
    return !wants_originals && quantize::is_quantizable(files_);
  }
  const std::string name = ascii_lowercase(*engine_.quant);
  return name == quantize::kAutomatic ? quantize::is_quantizable(files_) : name != kNone;
}

std::optional<quantize::Recipe> ModelSource::choose_recipe(quantize::Quantizer& quantizer, const Device& device,
                                                           const Purpose& purpose) const {
  if (options_.recipe) return quantizer.parse(*options_.recipe);
  if (engine_.quant && ascii_lowercase(*engine_.quant) != quantize::kAutomatic) return quantizer.named(*engine_.quant);
  if (purpose.options.concessions <= Concessions::int8_cache) return std::nullopt;
  return recipe_to_fit(quantizer, [this](const ModelFiles& files) { return to_measure(read(files)); }, device, purpose);
}

std::string ModelSource::identity() {
  if (!provenance_.valid()) provenance_ = trace_provenance(files_, engine_);
  std::string text = fmt::format("the model {} in scoria {}", trust::to_hex(provenance().root), SCORIA_VERSION);
  if (const KeptTokens& kept = kept_tokens(); kept.is_pruned()) {
    text += fmt::format(", pruned to the tokens {}", hash_of(kept));
  }
  if (engine_.precision == EngineOptions::Precision::exact) text += ", with --precision exact";
  if (engine_.deterministic) text += fmt::format(", with --deterministic-batch {}", engine_.deterministic_batch);
  if (engine_.constant_time) text += ", with --constant-time";
  return text;
}

// The weight cache holds whole tables, whatever is pruned.
Checkpoint ModelSource::weights_for(const Device& device, const Purpose& purpose) {
  if (device.followers) device.followers->check_same_model(identity());
  const KeptTokens& kept = kept_tokens();
  const Checkpoint whole = unpruned_weights_for(device, purpose);
  return kept.is_pruned() ? pruned(whole, kept.ids()) : whole;
}

Checkpoint ModelSource::unpruned_weights_for(const Device& device, const Purpose& purpose) {
  if (!may_quantize()) return checkpoint_;
  quantize::Quantizer quantizer(files_, engine_.threads.value_or(0));
  const std::optional<quantize::Recipe> recipe = choose_recipe(quantizer, device, purpose);
  if (!recipe) {
    if (options_.is_traced) provenance_ = trace_provenance(files_, engine_);
    return checkpoint_;
  }
  if (quantizer.is_cached(*recipe)) {
    log_info("The weights are quantized: {}.", recipe->summary());
  } else {
    // A refusal should come before the wait.
    Fitter(device, purpose).fit(to_measure(read(quantizer.sketch(*recipe))));
    log_info("Quantizing the weights, for this start and later ones: {}.", recipe->summary());
  }
  const quantize::Quantized quantized = quantizer.produce(*recipe, progress_in_log());
  if (options_.is_traced) provenance_ = trace_provenance(quantized, recipe->text(), engine_);
  return read(quantized.files);
}

Forecast ModelSource::forecast(const Device& device, const Purpose& purpose) {
  kept_tokens();
  if (may_quantize()) {
    quantize::Quantizer quantizer(files_, engine_.threads.value_or(0));
    if (const std::optional<quantize::Recipe> recipe = choose_recipe(quantizer, device, purpose)) {
      return {.fit = Fitter(device, purpose).fit(to_measure(read(quantizer.sketch(*recipe)))),
              .quantization = recipe->summary(),
              .recipe = recipe->text(),
              .is_cached = quantizer.is_cached(*recipe)};
    }
  }
  return {.fit = Fitter(device, purpose).fit(to_measure(checkpoint_))};
}

}  // namespace scoria
