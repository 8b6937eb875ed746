#pragma once

#include <memory>
#include <optional>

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
  // `pooling` takes the place of the one that the files state, or makes embeddings of a model that states none.
  explicit Checkpoint(const ModelFiles& files, std::optional<Pooling> pooling = std::nullopt);

  bool is_encoder() const;
  // False for a model that was made to embed, whatever head its files still hold.
  bool generates() const { return generates_; }
  const std::optional<EmbeddingSettings>& embedding() const { return embedding_; }

  const ModelConfig& config() const { return config_; }
  const models::Family& family() const { return *family_; }
  const Settings& settings() const { return *settings_; }
  WeightStore& weights() const { return *weights_; }

 private:
  const models::Family* family_;
  std::shared_ptr<const Settings> settings_;
  std::shared_ptr<WeightStore> weights_;
  ModelConfig config_;
  std::optional<EmbeddingSettings> embedding_;
  bool generates_ = false;
};

}  // namespace scoria
