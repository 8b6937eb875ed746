#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "formats/weight_store.hpp"
#include "models/checkpoint.hpp"
#include "quantize/matrix.hpp"

namespace scoria::quantize {

// Whether the matrices are all of 16 or 32 bits.
bool is_quantizable(const ModelFiles& files);

// Whether a recipe would give this tensor a type. Norms, biases, routers and convolutions keep theirs.
bool takes_a_type(std::string_view tensor_name, std::int64_t rows, std::int64_t cols);

// The tensors that a model needs of its files, under GGUF's names, to be read a row at a time. Making one checks the
// model as loading would, and reads no matrix.
class Source {
 public:
  struct Tensor : SurveyedTensor {
    std::optional<std::size_t> matrix;  // its index in matrices(), if it takes a type
  };

  // Refuses files that are not is_quantizable().
  explicit Source(ModelFiles files);

  const ModelFiles& files() const { return files_; }
  const Checkpoint& checkpoint() const { return checkpoint_; }

  // Layer by layer, and experts in their order.
  std::span<const Tensor> tensors() const { return tensors_; }
  // With the types that the files have.
  const std::vector<Matrix>& matrices() const { return matrices_; }
  // Whether the embedding serves as the head, which is then not listed.
  bool is_tied() const { return is_tied_; }

  // Safe from any thread. Quick if all threads move through the tensors together.
  Weight row(const Tensor& tensor, std::int64_t index) const;

 private:
  struct Converted {
    const Tensor* tensor;
    std::int64_t part;
    Weight weight;
  };

  void list_matrices();

  ModelFiles files_;
  Checkpoint checkpoint_;
  std::vector<Tensor> tensors_;
  std::vector<Matrix> matrices_;
  bool is_tied_ = false;
  mutable std::mutex mutex_;
  mutable std::deque<Converted> recent_;
};

// Of "ffn_up.7.weight", 7.
std::optional<int> expert_of(const TensorName& tensor);

// "attn_q" of "attn_q.weight" or "attn_q.bias", and "ffn_up_exps" of "ffn_up.7.weight".
std::string module_of(const TensorName& tensor);

}  // namespace scoria::quantize
