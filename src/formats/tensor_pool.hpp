#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "formats/model_files.hpp"
#include "quant/weight.hpp"

namespace scoria {

// A model's tensors, from which a loader takes those that it knows, so that none is ignored in silence. Names are the
// file's own, less the prefixes that transformers' wrapper classes add, such as "model." and "transformer.".
class TensorPool {
 public:
  // Empty if the files have been given other weights.
  explicit TensorPool(const ModelFiles& files);

  // Whether the name of a tensor that is still here begins with `start`.
  bool has_any(std::string_view start) const;

  // These throw if the tensor is missing, and take() also for a type that scoria cannot decode. The result has the
  // tensor's full name.
  const StoredTensor& peek(std::string_view name) const;
  StoredTensor take_stored(std::string_view name);
  Weight take(std::string_view name);

  // Drops every tensor whose name begins with `start`.
  void discard(std::string_view start);

  // Throws if a tensor that could change the result was not taken.
  void check_all_taken() const;

  // From now on take() gives every matrix as a blank weight (blank_weight.hpp).
  void blank_matrices() { blanks_matrices_ = true; }

  // A pool of one tensor, or of one of `parts` equal parts of its outermost axis.
  TensorPool excerpt(std::string_view name, std::int64_t part, std::int64_t parts) const;

 private:
  TensorPool() = default;

  std::string origin_;
  std::map<std::string, StoredTensor, std::less<>> tensors_;
  bool blanks_matrices_ = false;
};

}  // namespace scoria
