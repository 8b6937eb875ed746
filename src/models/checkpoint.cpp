#include "models/checkpoint.hpp"

#include "base/error.hpp"
#include "formats/file_limits.hpp"
#include "formats/gguf_config.hpp"
#include "formats/transformers_config.hpp"
#include "formats/weight_store.hpp"
#include "models/registry.hpp"

namespace scoria {
namespace {

models::Registered identify(const ModelFiles& files) {
  if (const GgufMetadata* metadata = files.gguf()) {
    return models::find_gguf_architecture(read_gguf_architecture(*metadata), metadata->origin());
  }
  const JsonFields config = files.read_config();
  return models::find_model_type(read_model_type(config), config.origin());
}

// GGUF gives it only as the shape of the embedding.
int read_vocab_size(const Settings& settings, WeightStore& weights) {
  if (!settings.from_gguf()) return settings.size({"vocab_size"}, kMaxVocabSize);
  const std::int64_t rows = weights.get({.name = "token_embd.weight"}).rows;
  check_limit(settings.origin(), static_cast<std::uint64_t>(rows), kMaxVocabSize, "rows in its embedding");
  return static_cast<int>(rows);
}

FileWatch watch_weights(const ModelFiles& files) {
  FileWatch watch;
  for (const StoredTensor& tensor : files.read_tensors()) watch.add(tensor.file->bytes());
  if (const auto& given = files.given_weights()) {
    for (const auto& [name, weight] : *given) watch.add({weight.data, weight.bytes()});
  }
  return watch;
}

}  // namespace

Checkpoint::Checkpoint(const ModelFiles& files, bool reads_pooling, std::optional<Pooling> pooling) {
  const auto [family, variant] = identify(files);
  family_ = family;
  settings_ = std::make_shared<const Settings>(files, family->files, *variant);
  weights_ = std::make_shared<WeightStore>(files, family->files, *settings_);
  files_ = watch_weights(files);
  config_ = {
      .family = std::string(variant->gguf),
      .vocab_size = read_vocab_size(*settings_, *weights_),
      .context_length = settings_->size(kContextLength, kMaxContextLength),
      .layers = settings_->layers(),
      .width = settings_->size(kWidth),
  };
  // Tables are made for the vocabulary before any Model is, so its size must be more than a claim.
  weights_->get({.name = "token_embd.weight"}, config_.vocab_size, config_.width);

  if (reads_pooling) embedding_ = read_embedding_settings(files);
  const bool is_made_to_embed = embedding_ || is_encoder();
  generates_ = !is_made_to_embed && weights_->has({.name = "output.weight"});
  if (pooling) embedding_ = {.pooling = *pooling, .normalizes = !embedding_ || embedding_->normalizes};
  if (!generates_ && !is_made_to_embed && !pooling) {
    fail(ErrorKind::bad_file,
         "{} lacks the tensor \"lm_head.weight\". If the embedding serves as one, set tie_word_embeddings to true in "
         "config.json; if the model makes embeddings, serve it with --pooling.",
         files.origin());
  }
}

Checkpoint Checkpoint::draft_head(const ModelFiles& files) const {
  Checkpoint head = *this;
  head.weights_ = std::make_shared<WeightStore>(files, family_->files, *settings_, WeightStore::Part::draft_head);
  if (family_->draft_head == nullptr || !head.weights_->has({config_.layers, "nextn.eh_proj.weight"})) {
    fail(
        ErrorKind::unsupported,
        "{} has no multi-token head that scoria can run. Use --speculate ngram, or a Qwen3.5 file that keeps its head.",
        files.origin());
  }
  return head;
}

bool Checkpoint::is_encoder() const {
  return family_->head == nullptr;
}

}  // namespace scoria
