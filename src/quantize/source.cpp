#include "quantize/source.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <tuple>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "models/model.hpp"

namespace scoria::quantize {
namespace {

constexpr std::size_t kKeptParts = 3;

// Small, and either sensitive or read by kernels that take only floats.
constexpr auto kNeverQuantized =
    std::to_array<std::string_view>({"position_embd", "token_types", "ffn_gate_inp", "ssm_conv1d"});

// Files also hold masks and lists of positions, of types that scoria has no use for.
bool is_quantized(const StoredTensor& tensor) {
  if (tensor.type != nullptr) return tensor.type->quantized();
  return tensor.name.ends_with("weight") || tensor.name.ends_with("_blocks");
}

// With a head if the files have one, so that the result serves both for generating and for embeddings.
Checkpoint open_for_any_use(const ModelFiles& files) {
  for (const StoredTensor& tensor : files.read_tensors()) {
    if (!is_quantized(tensor)) continue;
    fail(ErrorKind::unsupported,
         "{} is quantized already ({} is {}), and quantizing it again would add the two errors. Run it as it is, or "
         "start from the model's 16-bit files.",
         files.origin(), in_quotes(tensor.name), tensor.type_name);
  }
  try {
    return Checkpoint(files);
  } catch (const Error&) {
    return {files, Pooling::mean};  // which meets any other fault again
  }
}

}  // namespace

bool is_quantizable(const ModelFiles& files) {
  return std::ranges::none_of(files.read_tensors(), is_quantized);
}

bool takes_a_type(std::string_view tensor_name, std::int64_t rows, std::int64_t cols) {
  const auto is_named = [&](std::string_view part) { return tensor_name.find(part) != std::string_view::npos; };
  return tensor_name.ends_with(".weight") && rows > 1 && cols % kGroupWeights == 0 &&
         std::ranges::none_of(kNeverQuantized, is_named);
}

std::optional<int> expert_of(const TensorName& tensor) {
  const std::string_view rest = std::string_view(tensor.name).substr(tensor.name.find('.') + 1);
  int expert = 0;
  const bool is_number = std::from_chars(rest.data(), rest.data() + rest.size(), expert).ec == std::errc();
  return is_number ? std::optional(expert) : std::nullopt;
}

std::string module_of(const TensorName& tensor) {
  return tensor.name.substr(0, tensor.name.find('.')) + (expert_of(tensor) ? "_exps" : "");
}

Source::Source(ModelFiles files) : files_(std::move(files)), checkpoint_(open_for_any_use(files_)) {
  WeightStore& store = checkpoint_.weights();
  store.begin_survey();
  const Model asks_for_all(checkpoint_, 1);
  for (SurveyedTensor& tensor : store.survey(files_)) {
    if (!tensor.converted) tensor.weight = tensor.read(0);  // a view of the file
    tensors_.push_back({std::move(tensor)});
  }
  std::ranges::stable_sort(tensors_, {}, [](const Tensor& tensor) {
    return std::tuple(tensor.name.layer, module_of(tensor.name), expert_of(tensor.name));
  });
  const TensorName head{.name = "output.weight"};
  is_tied_ = store.has(head) && std::ranges::count(tensors_, head, &Tensor::name) == 0;
  list_matrices();
}

void Source::list_matrices() {
  for (Tensor& tensor : tensors_) {
    const Weight& weight = tensor.weight;
    if (!takes_a_type(tensor.name.name, weight.rows, weight.cols)) continue;
    if (expert_of(tensor.name).value_or(0) == 0) {
      const std::string module = module_of(tensor.name);
      const bool is_head = module == (is_tied_ ? "token_embd" : "output");
      matrices_.push_back({tensor.name.layer, module, is_head, 0, weight.cols, weight.type});
    }
    matrices_.back().rows += weight.rows;
    tensor.matrix = matrices_.size() - 1;
  }
}

Weight Source::row(const Tensor& tensor, std::int64_t index) const {
  if (!tensor.converted) return tensor.weight.slice_rows(index, 1);
  const std::int64_t part_rows = tensor.weight.rows / tensor.parts;
  const std::int64_t part = index / part_rows;
  const std::scoped_lock lock(mutex_);  // a conversion uses all cores itself
  auto found = std::ranges::find_if(recent_, [&](const Converted& c) { return c.tensor == &tensor && c.part == part; });
  if (found == recent_.end()) {
    if (recent_.size() == kKeptParts) recent_.pop_front();
    found = recent_.insert(recent_.end(), {&tensor, part, tensor.read(part)});
  }
  return found->weight.slice_rows(index % part_rows, 1);
}

}  // namespace scoria::quantize
