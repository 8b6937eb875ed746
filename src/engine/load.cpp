#include "engine/load.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "engine/context.hpp"
#include "engine/fitter.hpp"

namespace scoria {
namespace {

// The cache has room for inputs of this length in all slots at once.
constexpr int kShortInput = 2 * kPageTokens;

// A model on its devices.
struct Placed {
  Runner runner;
  Fit fit;
};

void report(const Fit& fit, const Device& device, const Purpose& purpose) {
  if (const int chunk = fit.wanted.step_tokens; purpose.options.step_tokens.value_or(chunk) != chunk) {
    log_info("Prompts run in chunks of {} tokens, since --deterministic cuts them only between pages.", chunk);
  }
  const bool fits = std::ranges::all_of(fit.shares, &Footprint::fits, &Fit::Share::footprint);
  if (device.memory || fit.sizes != fit.wanted || fit.shares.size() > 1 || !fits) {
    for (const std::string& line : describe_shares(fit)) log_info("{}", line);
  }
  for (const std::string& line : describe_concessions(fit)) log_info("{}", line);
  if (!fits) {
    log_warning(
        "That is more than this machine can spare, so it may be very slow. Use a smaller model or quantization.");
  }
}

Placed load_on(const Device& device, const Checkpoint& checkpoint, const Purpose& purpose) {
  Fitter fitter(device, purpose);
  Fit fit = fitter.fit(checkpoint);
  report(fit, device, purpose);
  Runner runner = std::move(fitter).load(fit);
  return {std::move(runner), std::move(fit)};
}

// A device nearly always passes its self-check, so the model loads while that runs.
Placed load_on_confirmed(const Device& device, const Checkpoint& checkpoint, const Purpose& purpose) {
  try {
    Placed placed = load_on(device, checkpoint, purpose);
    if (&device.confirmed() == &device) return placed;
  } catch (const Error&) {
    if (&device.confirmed() == &device) throw;
  }
  return load_on(device.confirmed(), checkpoint, purpose);
}

// An encoder's tokens all see each other, so an input cannot be cut into chunks.
int choose_encoder_context(std::optional<int> requested, const ModelConfig& config) {
  if (requested > kMaxStepTokens) {
    fail(ErrorKind::invalid_argument, "An encoder takes at most {} tokens, not {}. Lower --context.", kMaxStepTokens,
         *requested);
  }
  return std::min(choose_context(requested, config), kMaxStepTokens);
}

}  // namespace

Generator load_generator(const Checkpoint& checkpoint, const Device& device, std::optional<int> context, Logits logits,
                         const LoadOptions& options) {
  return load_sized_generator(checkpoint, device, {context, logits, options}).generator;
}

SizedGenerator load_sized_generator(const Checkpoint& checkpoint, const Device& device, const Purpose& purpose) {
  auto [runner, fit] = load_on_confirmed(device, checkpoint, purpose);
  return {{std::move(runner), fit.layout, fit.cache}, fit.sizes};
}

Purpose embedding_purpose(const Checkpoint& checkpoint, const Device& device, std::optional<int> context,
                          LoadOptions options) {
  const bool is_encoder = checkpoint.is_encoder();
  const int positions = (is_encoder ? choose_encoder_context : choose_context)(context, checkpoint.config());
  options.batches = {{.sequences = options.sequences.value, .positions = std::min(positions, kShortInput)}};
  options.sequences = options.contexts = {};
  if (is_encoder) options.step_tokens = std::max(positions, choose_step_tokens(std::nullopt, device.is_gpu));
  return {is_encoder ? positions : context, Logits::none, std::move(options)};
}

Embedder load_embedder(const Checkpoint& checkpoint, const Device& device, std::optional<int> context,
                       const LoadOptions& options) {
  const std::optional<EmbeddingSettings>& settings = checkpoint.embedding();
  if (!settings) {
    fail(ErrorKind::invalid_argument,
         "The model's files do not say how it pools a text into one vector. Give --pooling mean, cls or last.");
  }
  auto [runner, fit] = load_on_confirmed(device, checkpoint, embedding_purpose(checkpoint, device, context, options));
  return {std::move(runner), fit.layout, fit.cache, settings->pooling};
}

Device select_device_for(const Checkpoint& checkpoint, EngineOptions options) {
  const bool is_free = options.backend == EngineOptions::Backend::automatic && !options.device && !options.tier;
  const bool needs_cpu = checkpoint.is_encoder() && options.precision == EngineOptions::Precision::exact;
  if (!is_free || !needs_cpu) return select_device(options);
  options.backend = EngineOptions::Backend::cpu;
  Device device = select_device(options);
  device.reason = "only it has an encoder's GELU in exact precision";
  return device;
}

void refuse_generation() {
  fail(ErrorKind::unsupported,
       "This model makes embeddings, and generates no text. Use it with `scoria serve` and POST /v1/embeddings, or "
       "with the library's option `embed`.");
}

std::string describe_device(const Runner& runner, const Device& device) {
  return fmt::format("{} ({})", runner.description(), device.confirmed().reason);
}

}  // namespace scoria
