#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "formats/model_files.hpp"
#include "quant/weight.hpp"

namespace scoria {

// A model's tensors, from which a loader takes those that it knows, so that none is ignored in silence. Names are the
// file's own, less the prefixes that transformers' wrapper classes add, such as "model." and "transformer.".
class TensorPool {
 public:
  explicit TensorPool(const ModelFiles& files);

  // These throw for a type that scoria cannot decode. The weight has the tensor's full name.
  std::optional<Weight> take_if_present(std::string_view name);
  Weight take(std::string_view name);

  // Throws if a tensor that could change the result was not taken.
  void check_all_taken() const;

 private:
  std::string origin_;
  std::map<std::string, StoredTensor, std::less<>> tensors_;
};

}  // namespace scoria
