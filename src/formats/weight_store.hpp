#pragma once

#include <cstdint>
#include <functional>
#include <map>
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

// A model's weights under GGUF's names and in GGUF's form, whatever the kind of file. Every matrix is [out, in], and a
// stack of them is one tall matrix. If embeddings are tied, "output.weight" is "token_embd.weight".
//
// A tensor is taken from the files when first asked for, and has the same address ever after. Asking again changes
// nothing, and is safe from any thread.
class WeightStore {
 public:
  WeightStore(const ModelFiles& files, const Architecture& architecture, Settings settings);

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

 private:
  struct Place {
    std::string name;  // in the pool
    std::string_view bias;
    decltype(Module::load) load = nullptr;
  };

  std::vector<Place> alternatives(const TensorName& tensor) const;
  Place locate(const TensorName& tensor) const;
  void load_embedding_and_head();

  const Architecture* architecture_;
  Settings settings_;
  std::string origin_;
  TensorPool pool_;
  std::map<TensorName, Weight> loaded_;
};

}  // namespace scoria
