#pragma once

#include <memory>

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
  explicit Checkpoint(const ModelFiles& files);

  const ModelConfig& config() const { return config_; }
  const models::Family& family() const { return *family_; }
  const Settings& settings() const { return *settings_; }
  WeightStore& weights() const { return *weights_; }

 private:
  const models::Family* family_;
  std::shared_ptr<const Settings> settings_;
  std::shared_ptr<WeightStore> weights_;
  ModelConfig config_;
};

}  // namespace scoria
