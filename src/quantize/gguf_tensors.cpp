#include "quantize/gguf_tensors.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "formats/tensor_pool.hpp"
#include "models/attention.hpp"
#include "models/experts.hpp"
#include "models/family.hpp"
#include "models/family_settings.hpp"

namespace scoria::quantize {
namespace {

using Order = std::vector<std::int64_t>;  // for each place, the one that it takes its value from

// Tensors that the model does not ask for, such as those of a draft layer, go along in 8 bits.
std::vector<OutputTensor> from_gguf(const Source& source, const Recipe& recipe) {
  std::map<std::string, const WeightType*> chosen;
  for (const Source::Tensor& tensor : source.tensors()) {
    if (tensor.matrix) chosen[gguf_name(tensor.name)] = recipe.matrices[*tensor.matrix].type;
  }
  const bool quantizes = std::ranges::any_of(recipe.matrices, [](const Matrix& m) { return m.type->quantized(); });
  TensorPool pool(source.files());
  std::vector<OutputTensor> tensors;
  for (const StoredTensor& stored : source.files().read_tensors()) {
    const Weight weight = pool.take(stored.name);
    const WeightType* type = weight.type;
    if (quantizes && takes_a_type(stored.name, weight.rows, weight.cols)) type = &weight_type("Q8_0");
    if (const auto own = chosen.find(stored.name); own != chosen.end()) type = own->second;
    tensors.push_back({stored.name, stored.shape.empty() ? Order{1} : stored.shape, type,
                       [weight](std::int64_t row) { return weight.slice_rows(row, 1); }});
  }
  return tensors;
}

// From `first` on, places come in blocks of [outer, inner, run]. This swaps the first two axes of each.
Order transposition(std::int64_t size, std::int64_t first, std::int64_t outer, std::int64_t inner, std::int64_t run) {
  Order order(size);
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t place = 0; place < size - first; ++place) {
    const std::int64_t within = place % (outer * inner * run);
    const std::int64_t from = within / run % outer * inner + within / run / outer;
    order[first + place] = first + place - within + from * run + place % run;
  }
  return order;
}

void reorder_rows(OutputTensor& tensor, Order order) {
  tensor.row = [row = std::move(tensor.row), order = std::move(order)](std::int64_t index) {
    return row(order[index]);
  };
}

// Reorders what a projection gives: the rows of its weight, or the columns of its bias.
void reorder_outputs(OutputTensor& tensor, Order order) {
  if (tensor.shape.size() == 1) {
    tensor.column_order = std::move(order);
  } else {
    reorder_rows(tensor, std::move(order));
  }
}

// RoPE pairs the two halves of a head in transformers, and neighbours here.
void pair_neighbours(OutputTensor& tensor, std::string_view module, const Settings& settings) {
  if (module != "attn_q" && module != "attn_k") return;
  const int head_dim = models::read_attention(settings, 0).head_dim;
  reorder_outputs(tensor, transposition(tensor.shape.front(), 0, 2, head_dim / 2, 1));
}

// transformers keeps the value heads of a key head together. Here value head h has key head h mod key_heads.
void deal_value_heads(OutputTensor& tensor, std::string_view module, const Settings& settings) {
  constexpr auto kByValueHead = std::to_array<std::string_view>(
      {"attn_qkv", "ssm_conv1d", "attn_gate", "ssm_alpha", "ssm_beta", "ssm_a", "ssm_dt", "ssm_out"});
  if (std::ranges::count(kByValueHead, module) == 0) return;
  const std::int64_t key_heads = settings.size(models::qwen35::kKeyHeads);
  const std::int64_t value_heads = settings.size(models::qwen35::kValueHeads);
  const bool has_keys = module == "attn_qkv" || module == "ssm_conv1d";
  const std::int64_t first = has_keys ? 2 * key_heads * settings.size(models::qwen35::kKeyDim) : 0;
  if (key_heads == value_heads) return;
  const std::int64_t size = module == "ssm_out" ? tensor.cols() : tensor.shape.front();
  Order order = transposition(size, first, key_heads, value_heads / key_heads, (size - first) / value_heads);
  if (module == "ssm_out") {
    tensor.column_order = std::move(order);
  } else {
    reorder_outputs(tensor, std::move(order));
  }
}

// Of a stack in which each expert has its gate's outputs and then its up projection's: the first or second half.
OutputTensor half_of(OutputTensor both, std::string_view name, std::int64_t half) {
  constexpr std::string_view kBoth = "gate_up";
  both.name.replace(both.name.find(kBoth), kBoth.size(), name);
  const std::int64_t size = both.shape[1] /= 2;
  if (both.shape.size() == 2) {  // a bias
    both.row = [row = std::move(both.row), size, half](std::int64_t i) { return row(i).slice_cols(half * size, size); };
  } else {
    both.row = [row = std::move(both.row), size, half](std::int64_t i) { return row(i + (i / size + half) * size); };
  }
  return both;
}

// `parts` is one tensor, or one for each expert.
OutputTensor joined(const Source& source, const Recipe& recipe, std::span<const Source::Tensor> parts) {
  const Source::Tensor& first = parts.front();
  const std::string module = module_of(first.name);
  const std::int64_t rows = first.weight.rows;
  OutputTensor tensor{
      .name = gguf_name(expert_of(first.name) ? TensorName{first.name.layer, module + ".weight"} : first.name),
      .shape = {rows, first.weight.cols},
      .type = first.matrix ? recipe.matrices[*first.matrix].type : &weight_type("F32"),
      .row = [&source, parts, rows](std::int64_t index) { return source.row(parts[index / rows], index % rows); },
  };
  if (module.ends_with("_exps") && tensor.name.ends_with(".weight")) {
    const int experts = models::count_experts(source.checkpoint().settings());
    tensor.shape = {experts, rows * std::ssize(parts) / experts, first.weight.cols};
  } else if (module == "per_layer_token_embd") {
    tensor.shape.front() = source.checkpoint().config().vocab_size;  // no token has the later rows
  } else if (rows == 1) {
    tensor.shape = {first.weight.cols};
  }
  return tensor;
}

std::vector<OutputTensor> from_folder(const Source& source, const Recipe& recipe) {
  const Checkpoint& checkpoint = source.checkpoint();
  const std::string& family = checkpoint.config().family;
  std::vector<OutputTensor> tensors;
  for (std::span<const Source::Tensor> rest = source.tensors(); !rest.empty();) {
    std::size_t count = 1;
    while (count < rest.size() && expert_of(rest[count].name) > 0) ++count;
    const std::string module = module_of(rest.front().name);
    OutputTensor tensor = joined(source, recipe, rest.first(count));
    rest = rest.subspan(count);

    if (checkpoint.family().files.gguf_permutes_heads) pair_neighbours(tensor, module, checkpoint.settings());
    if (family.starts_with("qwen35")) deal_value_heads(tensor, module, checkpoint.settings());
    if (module == "ffn_gate_up_exps" && family != "gemma4") {
      tensors.push_back(half_of(tensor, "gate", 0));
      tensor = half_of(std::move(tensor), "up", 1);
    }
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

}  // namespace

std::vector<OutputTensor> gguf_tensors(const Source& source, const Recipe& recipe) {
  return source.files().gguf() != nullptr ? from_gguf(source, recipe) : from_folder(source, recipe);
}

}  // namespace scoria::quantize
