#include "formats/tensor_pool.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/display.hpp"
#include "base/error.hpp"
#include "formats/blank_weight.hpp"

namespace scoria {
namespace {

// Removed in this order, which covers "model.language_model." and "language_model.model." alike.
constexpr std::array kWrappers{"model.", "language_model.", "model.", "transformer.", "bert."};
// Constants that older versions of transformers saved, and that it computes anew: RoPE's frequencies, causal masks.
constexpr std::array kBufferEndings{"rotary_emb.inv_freq", ".attn.bias", ".attn.masked_bias"};
// What a multimodal model uses only for images.
constexpr std::array kImageModules{"vision_tower.", "multi_modal_projector."};

std::string_view without_wrappers(std::string_view name) {
  for (const std::string_view wrapper : kWrappers) {
    if (name.starts_with(wrapper)) name.remove_prefix(wrapper.size());
  }
  return name;
}

bool has_no_effect(std::string_view name) {
  return std::ranges::any_of(kBufferEndings, [&](const char* ending) { return name.ends_with(ending); }) ||
         std::ranges::any_of(kImageModules, [&](const char* module) { return name.starts_with(module); });
}

Weight to_weight(const StoredTensor& tensor) {
  if (tensor.type == nullptr) {
    fail(ErrorKind::unsupported, "{} stores {} as {}, a type that scoria does not run. Use a file with only {}.",
         quoted_path(tensor.file->path()), in_quotes(tensor.name), tensor.type_name,
         fmt::join(weight_types() | std::views::transform(&WeightType::name), ", "));
  }
  const std::int64_t cols = tensor.shape.empty() ? 1 : tensor.shape.back();
  const std::int64_t elements = tensor.elements();
  if (elements == 0) tensor.fail_damaged("is empty");
  return {tensor.name, tensor.type, elements / cols, cols, tensor.bytes.data(), tensor.file};
}

}  // namespace

TensorPool::TensorPool(const ModelFiles& files) : origin_(files.origin()) {
  if (files.given_weights()) return;
  for (const StoredTensor& tensor : files.read_tensors()) {
    const auto [place, added] = tensors_.emplace(without_wrappers(tensor.name), tensor);
    if (!added) tensor.fail_damaged("repeats " + in_quotes(place->second.name));
  }
  if (tensors_.empty()) fail(ErrorKind::bad_file, "{} holds no weights. Give the whole model.", origin_);
}

bool TensorPool::has_any(std::string_view start) const {
  const auto first = tensors_.lower_bound(start);
  return first != tensors_.end() && first->first.starts_with(start);
}

const StoredTensor& TensorPool::peek(std::string_view name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) {
    fail(ErrorKind::bad_file,
         "{} lacks the tensor {}, which its configuration calls for. Download or convert it again.", origin_,
         in_quotes(name));
  }
  return found->second;
}

StoredTensor TensorPool::take_stored(std::string_view name) {
  StoredTensor tensor = peek(name);
  tensors_.erase(tensors_.find(name));
  return tensor;
}

Weight TensorPool::take(std::string_view name) {
  const Weight weight = to_weight(take_stored(name));
  return blanks_matrices_ && weight.rows > 1 ? blank_like(weight) : weight;
}

TensorPool TensorPool::excerpt(std::string_view name, std::int64_t part, std::int64_t parts) const {
  StoredTensor tensor = peek(name);
  if (parts > 1) {
    const std::size_t size = tensor.bytes.size() / static_cast<std::size_t>(parts);
    tensor.shape.front() /= parts;
    tensor.bytes = tensor.bytes.subspan(size * static_cast<std::size_t>(part), size);
  }
  TensorPool pool;
  pool.origin_ = origin_;
  pool.tensors_.emplace(name, std::move(tensor));
  return pool;
}

void TensorPool::discard(std::string_view start) {
  while (has_any(start)) tensors_.erase(tensors_.lower_bound(start));
}

void TensorPool::check_all_taken() const {
  for (const auto& [name, tensor] : tensors_) {
    if (has_no_effect(name)) continue;
    fail(ErrorKind::unsupported,
         "{} has the tensor {}, for which its architecture and configuration have no use. Check the configuration, or "
         "use a standard variant of the model.",
         quoted_path(tensor.file->path()), in_quotes(tensor.name));
  }
}

}  // namespace scoria
