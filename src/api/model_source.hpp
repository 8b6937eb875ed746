// From a model's files to the weights that are loaded, which may be quantized and pruned on the way.
#pragma once

#include <filesystem>
#include <future>
#include <memory>
#include <optional>
#include <scoria/options.hpp>
#include <string>

#include "api/provenance.hpp"
#include "engine/fit.hpp"
#include "engine/load.hpp"
#include "text/tokenizer/tokenizer.hpp"

namespace scoria {

namespace quantize {
class Quantizer;
struct Recipe;
}  // namespace quantize

struct SourceOptions {
  bool is_traced = false;             // its provenance will be asked for
  bool may_embed = false;             // it is read for what its files say that it was made for
  std::optional<Pooling> pooling;     // as in Checkpoint, with may_embed
  std::optional<std::string> recipe;  // the text of one, in place of EngineOptions::quant
};

// What loading would do.
struct Forecast {
  Fit fit;
  std::optional<std::string> quantization;  // for people
  std::optional<std::string> recipe;        // its text
  bool is_cached = false;
};

class ModelSource {
 public:
  // Refuses a model that scoria cannot run. Where the weights are sure to stay as they are, hashing starts at once.
  ModelSource(const std::filesystem::path& model, EngineOptions engine, SourceOptions options = {});

  const EngineOptions& options() const { return engine_; }
  const ModelFiles& files() const { return files_; }
  // As the files hold it.
  const Checkpoint& checkpoint() const { return checkpoint_; }

  // It encodes with the kept tokens alone.
  const Tokenizer& tokenizer();
  // All of them, unless the options prune the vocabulary. Only then does this read the tokenizer.
  const KeptTokens& kept_tokens();
  // In place of what the options ask for, as far as this model has the ids. Only the weights follow it.
  void prune_like(const KeptTokens& other);

  // What to load. Quantizing takes up to minutes the first time, and tells of its progress in the log.
  Checkpoint weights_for(const Device& device, const Purpose& purpose);
  Generator load_generator(const Device& device, const Purpose& purpose) {
    return scoria::load_generator(weights_for(device, purpose), device, purpose.context, purpose.logits,
                                  purpose.options);
  }

  bool is_traced() const { return options_.is_traced; }
  // Of those weights. Throws if a signature is required and lacking.
  const Provenance& provenance() const { return provenance_.get(); }

  // For people, and for ranks to compare: all that makes the weights what they are, if they are not quantized here.
  std::string identity();

  // It loads nothing, and quantizes nothing.
  Forecast forecast(const Device& device, const Purpose& purpose);

 private:
  Checkpoint read(const ModelFiles& files) const;
  Checkpoint to_measure(const Checkpoint& whole) const;
  Checkpoint unpruned_weights_for(const Device& device, const Purpose& purpose);
  bool may_quantize() const;
  std::optional<quantize::Recipe> choose_recipe(quantize::Quantizer& quantizer, const Device& device,
                                                const Purpose& purpose) const;

  EngineOptions engine_;
  SourceOptions options_;
  ModelFiles files_;
  Checkpoint checkpoint_;
  std::optional<Tokenizer> tokenizer_;
  KeptTokens kept_;
  std::shared_future<Provenance> provenance_;
};

}  // namespace scoria
