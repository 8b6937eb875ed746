#pragma once

#include <memory>
#include <optional>
#include <span>

#include "base/file_watch.hpp"
#include "base/kept_tokens.hpp"
#include "formats/embedding_settings.hpp"
#include "formats/model_config.hpp"
#include "formats/model_files.hpp"

namespace scoria {

class Settings;
class WeightStore;

namespace models {
struct Family;
}

// A model's files, joined to the family that can run them. Copies share everything.
class Checkpoint {
 public:
  // Refuses an architecture that scoria does not implement. A Model finds the faults of single layers and tensors.
  // This one is for generating, whatever the files say of embeddings.
  explicit Checkpoint(const ModelFiles& files) : Checkpoint(files, false, std::nullopt) {}

  // For what the files say that the model was made for. `pooling` takes the place of the one that they state, or makes
  // embeddings of a model that states none.
  Checkpoint(const ModelFiles& files, std::optional<Pooling> pooling) : Checkpoint(files, true, pooling) {}

  bool is_encoder() const;
  // False for a model that was made to embed, whatever head its files still hold.
  bool generates() const { return generates_; }
  const std::optional<EmbeddingSettings>& embedding() const { return embedding_; }

  const ModelConfig& config() const { return config_; }
  const models::Family& family() const { return *family_; }
  const Settings& settings() const { return *settings_; }
  WeightStore& weights() const { return *weights_; }
  const FileWatch& files() const { return files_; }  // those that hold its weights

  // One with the weights of the multi-token head in `files`, which hold this model. Throws if they have none.
  Checkpoint draft_head(const ModelFiles& files) const;

  const KeptTokens& kept_tokens() const { return kept_tokens_; }
  // The ids that users know lie below this. Unless the model is pruned, it is config().vocab_size.
  int token_ids() const { return kept_tokens_.is_pruned() ? kept_tokens_.vocabulary() : config_.vocab_size; }

 private:
  friend Checkpoint pruned(const Checkpoint& whole, std::span<const TokenId> kept);

  Checkpoint(const ModelFiles& files, bool reads_pooling, std::optional<Pooling> pooling);

  const models::Family* family_;
  std::shared_ptr<const Settings> settings_;
  std::shared_ptr<WeightStore> weights_;
  FileWatch files_;
  ModelConfig config_;
  KeptTokens kept_tokens_;
  std::optional<EmbeddingSettings> embedding_;
  bool generates_ = false;
};

}  // namespace scoria
