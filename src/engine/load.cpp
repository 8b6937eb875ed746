#include "engine/load.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "engine/context.hpp"
#include "graph/shortage.hpp"

namespace scoria {
namespace {

// Chunks shrink to this for a device's limits on a buffer, but only to the second for its memory: the rest is little.
constexpr int kFewestStepTokens = 8;
constexpr int kFewestStepTokensForMemory = 128;

// The cache has room for inputs of this length in all slots at once.
constexpr int kShortInput = 2 * kPageTokens;

// A model on its device.
struct Placed {
  Runner runner;
  CacheLayout layout;
  CacheShape cache;
};

int choose_step_tokens(std::optional<int> requested, const Device& device) {
  if (!requested) return device.is_gpu ? kGpuStepTokens : kCpuStepTokens;
  if (*requested < 1 || *requested > kMaxStepTokens) {
    fail(ErrorKind::invalid_argument, "A chunk must be from 1 to {} tokens, not {}.", kMaxStepTokens, *requested);
  }
  return *requested;
}

CacheShape cache_for(const CacheLayout& layout, const LoadOptions& options) {
  CacheShape cache = layout.shape(options.sequences);
  cache.pages = layout.shape(options.contexts).pages;
  for (const Batch& batch : options.batches) {
    const CacheShape needed = layout.shape(batch.sequences, batch.positions);
    for (const Pool pool : kPools) cache.pages[pool] = std::max(cache.pages[pool], needed.pages[pool]);
    cache.sequences = std::max(cache.sequences, needed.sequences);
    cache.states = std::max(cache.states, needed.states);
  }
  return cache;
}

// The last chunk of a prompt, and an earlier one, which has no outputs. By role, replies have kernels of their own.
std::vector<StepShape> largest_shapes(const CacheLayout& layout, int sequences, Logits logits) {
  const std::vector<TokenId> tokens(
      static_cast<std::size_t>(std::min<std::int64_t>(layout.step_tokens, std::int64_t{layout.context} * sequences)));
  Step step{.spans = {{.first_position = layout.context, .tokens = tokens}}};
  const auto bucket = [&] { return (layout.by_role ? bucket_by_role : bucket_for)(step, layout.context); };
  const StepShape earlier = bucket();
  const int replies = std::min(sequences, kMaxStepOutputs);
  step.outputs.resize(logits == Logits::readable ? kMaxStepOutputs : replies);
  std::vector shapes{bucket(), earlier};
  if (layout.by_role && logits != Logits::none) {
    const Span reply{.first_position = layout.context, .tokens = std::span(tokens).first(1)};
    step = {.spans = std::vector(replies, reply), .outputs = std::vector<Output>(replies), .generated = true};
    shapes.push_back(bucket());
  }
  return shapes;
}

// 0 if there is none.
int largest_context_within(const CacheRoom& room, CacheLayout layout, const LoadOptions& options) {
  for (layout.context = (layout.context - 1) / kPageTokens * kPageTokens; layout.context > 0;
       layout.context -= kPageTokens) {
    if (room.holds(cache_for(layout, options).pages)) break;
  }
  return layout.context;
}

Placed load_with_layout(const Model& model, const Device& device, const CacheLayout& layout, Logits logits,
                        const LoadOptions& options) {
  const CacheShape cache = cache_for(layout, options);
  const auto open = [open = device.open, cache] { return open(cache); };
  std::vector<Segment> segments;
  segments.push_back({.backend = open(), .first_layer = 0, .end_layer = model.config().layers, .reopen = open});
  std::vector<StepShape> largest = largest_shapes(layout, cache.sequences, logits);
  // Logits that nobody reads let the head be fused otherwise.
  if (device.deterministic && logits == Logits::sampled_only) logits = Logits::readable;
  return {Runner(model, std::move(segments), logits, std::move(largest), layout.by_role), layout, cache};
}

// Halves the chunk until it fits, unless it was asked for. A back end counts before it loads, so an attempt is cheap.
Placed load_on(const Device& device, const Model& model, Logits logits, const LoadOptions& options) {
  CacheLayout layout = cache_layout_of(model);
  layout.by_role = device.deterministic && device.is_gpu;  // the CPU has one arithmetic for all tokens
  const int fewest = layout.chunk_for(kFewestStepTokens);
  const int wanted = layout.step_tokens = layout.chunk_for(choose_step_tokens(options.step_tokens, device));
  if (options.step_tokens.value_or(wanted) != wanted) {
    log_info("Prompts run in chunks of {} tokens, since --deterministic cuts them only between pages.", wanted);
  }
  std::string advice;  // for the longest chunk with which some context fits
  for (;; layout.step_tokens /= 2) {
    try {
      Placed placed = load_with_layout(model, device, layout, logits, options);
      if (layout.step_tokens < wanted) {
        log_info("Prompts run in chunks of {} tokens, since longer ones do not fit the device.", layout.step_tokens);
      }
      return placed;
    } catch (const Shortage& shortage) {
      const int context = largest_context_within(shortage.room(), layout, options);
      if (advice.empty() && context > 0) advice = fmt::format("{} Use --context {} or less.", shortage.what(), context);
      if (!options.step_tokens && layout.step_tokens > kFewestStepTokensForMemory) continue;
      if (!advice.empty()) throw Error(ErrorKind::out_of_memory, advice);
      fail(ErrorKind::out_of_memory, "{} No context fits. Use a smaller model or quantization, or --backend cpu.",
           shortage.what());
    } catch (const Error& error) {
      const bool can_shrink = device.is_gpu && !options.step_tokens && layout.step_tokens > fewest;
      if (error.kind() != ErrorKind::out_of_memory || !can_shrink) throw;
    }
  }
}

// A device nearly always passes its self-check, so the model loads while that runs.
Placed load_on_confirmed(const Device& device, const Model& model, Logits logits, const LoadOptions& options) {
  try {
    Placed placed = load_on(device, model, logits, options);
    if (&device.confirmed() == &device) return placed;
  } catch (const Error&) {
    if (&device.confirmed() == &device) throw;
  }
  return load_on(device.confirmed(), model, logits, options);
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

CacheLayout cache_layout_of(const Model& model) {
  return {.needs = model.cache_needs(), .context = model.context(), .long_rope_after = model.long_rope_after()};
}

Generator load_generator(Checkpoint checkpoint, const Device& device, std::optional<int> context, Logits logits,
                         const LoadOptions& options) {
  if (!checkpoint.generates()) refuse_generation();
  const int positions = choose_context(context, checkpoint.config());
  const Model model(std::move(checkpoint), positions, options.suppressed_tokens);
  auto [runner, layout, cache] = load_on_confirmed(device, model, logits, options);
  return {std::move(runner), layout, cache};
}

Embedder load_embedder(Checkpoint checkpoint, const Device& device, std::optional<int> context, int sequences) {
  const std::optional<EmbeddingSettings> settings = checkpoint.embedding();
  if (!settings) {
    fail(ErrorKind::invalid_argument,
         "The model's files do not say how it pools a text into one vector. Give --pooling mean, cls or last.");
  }
  const bool is_encoder = checkpoint.is_encoder();
  const int positions = (is_encoder ? choose_encoder_context : choose_context)(context, checkpoint.config());
  LoadOptions options{.batches = {{.sequences = sequences, .positions = std::min(positions, kShortInput)}}};
  if (is_encoder) options.step_tokens = std::max(positions, choose_step_tokens(std::nullopt, device));
  const Model model(std::move(checkpoint), positions);
  auto [runner, layout, cache] = load_on_confirmed(device, model, Logits::none, options);
  return {std::move(runner), layout, cache, settings->pooling};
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
       "This model makes embeddings, and generates no text. Use it with `scoria serve` and POST /v1/embeddings.");
}

std::string describe_device(const Runner& runner, const Device& device) {
  return fmt::format("{} ({})", runner.description(), device.confirmed().reason);
}

}  // namespace scoria
