#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/architecture.hpp"
#include "formats/model_settings.hpp"
#include "formats/tensor_pool.hpp"

namespace scoria {

// A tensor as GGUF names it, less the "blk.N." of a layer's.
struct TensorName {
  std::optional<int> layer;
  std::string name;

  auto operator<=>(const TensorName&) const = default;
};

// "blk.3.attn_q.weight"
std::string gguf_name(const TensorName& tensor);

// A tensor that a model has asked for, and a way to read it that keeps nothing.
struct SurveyedTensor {
  TensorName name;
  Weight weight;           // blank if it is a matrix
  bool converted = false;  // so reading it takes time and memory
  std::int64_t parts = 1;  // equal runs of rows, which are read apart: the experts of a converted stack
  std::function<Weight(std::int64_t part)> read;
};

// A model's weights under GGUF's names and in GGUF's form, whatever the kind of file. Every matrix is [out, in], and a
// stack of them is one tall matrix. If embeddings are tied, "output.weight" is "token_embd.weight".
//
// A tensor is taken from the files when first asked for, and has the same address ever after. Asking again changes
// nothing, and is safe from any thread.
class WeightStore {
 public:
  // The multi-token head counts as the layer after the model's last.
  enum class Part : std::uint8_t { model, draft_head };

  WeightStore(const ModelFiles& files, const Architecture& architecture, Settings settings, Part part = Part::model);

  bool has(const TensorName& tensor) const;

  // These throw if the tensor is missing, has another shape, or is of a type that scoria cannot decode.
  Weight get(const TensorName& tensor);
  Weight get(const TensorName& tensor, std::int64_t rows, std::int64_t cols);
  // Nothing if the module has no bias.
  std::optional<Weight> bias(const TensorName& module, std::int64_t rows, std::int64_t cols);

  // Keeps what `make` gives at the first call, under a name that no tensor of a file has.
  Weight derive(const TensorName& tensor, const std::function<Weight()>& make);

  // From now on get() gives `weight`. For a copy of the store that nobody else has asked yet.
  void replace(const TensorName& tensor, const Weight& weight) { loaded_[tensor] = weight; }

  // Lets the files hold tensors of this module, though nobody asks for them.
  void ignore(const TensorName& module);
  // Throws if a tensor that could change the result was never asked for.
  void check_all_used() const { pool_.check_all_taken(); }

  // From now on matrices come blank, so that building a Model tells what it needs, at no cost in memory.
  void begin_survey() { pool_.blank_matrices(); }
  // What has been taken from `files`, which are the store's own. A tied head is not listed.
  std::vector<SurveyedTensor> survey(const ModelFiles& files) const;

 private:
  struct Place {
    std::string name;  // in the pool
    std::string_view bias;
    decltype(Module::load) load = nullptr;

    Weight take(TensorPool& pool) const { return load != nullptr ? load(pool, name) : pool.take(name); }
  };

  std::string prefix_of(const TensorName& tensor) const;
  std::vector<Place> alternatives(const TensorName& tensor) const;
  Place locate(const TensorName& tensor) const;
  void load_embedding_and_head();

  const Architecture* architecture_;
  Settings settings_;
  std::string origin_;
  TensorPool pool_;
  std::shared_ptr<const WeightsByName> given_;  // in place of the pool
  std::map<TensorName, Weight> loaded_;
  std::map<TensorName, Place> taken_from_;
};

}  // namespace scoria
