#include "formats/weight_store.hpp"

#include <array>
#include <cstring>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"

namespace scoria {
namespace {

// What most families call their modules. A row has no effect on a family that never asks for it.
constexpr auto kUsualModules = std::to_array<Module>({
    {"token_embd", "embed_tokens"},
    {"output_norm", "norm"},
    {"output", "lm_head"},
    {"attn_norm", "input_layernorm"},
    {"attn_q", "self_attn.q_proj", "attention_bias"},
    {"attn_k", "self_attn.k_proj", "attention_bias"},
    {"attn_v", "self_attn.v_proj", "attention_bias"},
    {"attn_output", "self_attn.o_proj", "attention_bias"},
    {"attn_q_norm", "self_attn.q_norm"},
    {"attn_k_norm", "self_attn.k_norm"},
    {"post_attention_norm", "post_attention_layernorm"},
    {"ffn_norm", "post_attention_layernorm"},
    {"ffn_gate", "mlp.gate_proj", "mlp_bias"},
    {"ffn_up", "mlp.up_proj", "mlp_bias"},
    {"ffn_down", "mlp.down_proj", "mlp_bias"},
    {"post_ffw_norm", "post_feedforward_layernorm"},
    {"ffn_gate_inp", "mlp.gate"},
    {"ffn_gate.#", "mlp.experts.#.gate_proj"},
    {"ffn_up.#", "mlp.experts.#.up_proj"},
    {"ffn_down.#", "mlp.experts.#.down_proj"},
    {"ffn_gate_up_exps.weight", "mlp.experts.gate_up_proj"},
    {"ffn_down_exps.weight", "mlp.experts.down_proj"},
});

const TensorName kEmbedding{.name = "token_embd.weight"};
const TensorName kHead{.name = "output.weight"};

// What transformers calls the tensor that GGUF calls `name`, if it belongs to the module.
std::optional<std::string> translate(const Module& module, std::string_view name) {
  std::string gguf(module.gguf);
  std::string transformers(module.transformers);
  if (gguf.ends_with('#')) {
    gguf.pop_back();
    if (!name.starts_with(gguf)) return std::nullopt;
    const std::size_t end = name.find_first_not_of("0123456789", gguf.size());
    const std::string_view expert = name.substr(gguf.size(), end - gguf.size());
    gguf += expert;
    transformers.replace(transformers.find('#'), 1, expert);
  }
  if (!name.starts_with(gguf)) return std::nullopt;
  name.remove_prefix(gguf.size());
  if (!name.empty() && name != ".weight" && name != ".bias") return std::nullopt;
  return transformers.append(name);
}

bool same_values(const Weight& first, const Weight& second) {
  return first.type == second.type && first.rows == second.rows && first.cols == second.cols &&
         std::memcmp(first.data, second.data, first.bytes()) == 0;
}

}  // namespace

std::string gguf_name(const TensorName& tensor) {
  return tensor.layer ? fmt::format("blk.{}.{}", *tensor.layer, tensor.name) : tensor.name;
}

WeightStore::WeightStore(const ModelFiles& files, const Architecture& architecture, Settings settings, Part part)
    : architecture_(&architecture),
      settings_(std::move(settings)),
      origin_(files.origin()),
      pool_(files),
      given_(files.given_weights()) {
  if (part == Part::draft_head) return;
  for (const std::string_view start : architecture.unused) pool_.discard(start);
  if (!architecture.draft_head.empty()) pool_.discard(architecture.draft_head);
  for (int layer = settings_.layers(); layer < settings_.stored_layers(); ++layer) {
    pool_.discard(fmt::format("blk.{}.", layer));
  }
  if (!given_) load_embedding_and_head();
}

void WeightStore::load_embedding_and_head() {
  const bool has_head = has(kHead);
  const bool tied = settings_.from_gguf() ? !has_head : settings_.flag({"tie_word_embeddings"}).value_or(false);
  // Of two tied tensors, a file may keep either.
  const TensorName& kept = tied && has_head && !has(kEmbedding) ? kHead : kEmbedding;
  const Weight embedding = loaded_[kEmbedding] = get(kept);
  taken_from_[kEmbedding] = taken_from_.at(kept);
  // transformers, too, keeps a head that differs from the embedding, whatever the config says.
  if (tied && (!has_head || same_values(get(kHead), embedding))) {
    loaded_[kHead] = embedding;
    taken_from_.erase(kHead);
  }
}

// In transformers' names.
std::string WeightStore::prefix_of(const TensorName& tensor) const {
  if (!tensor.layer) return "";
  if (*tensor.layer < settings_.layers()) return fmt::format("{}.{}.", architecture_->layers, *tensor.layer);
  const std::string head(architecture_->draft_head);
  return tensor.name.starts_with("nextn.") ? head : fmt::format("{}{}.0.", head, architecture_->layers);
}

std::vector<WeightStore::Place> WeightStore::alternatives(const TensorName& tensor) const {
  const std::string prefix = prefix_of(tensor);
  std::vector<Place> places;
  for (const std::span<const Module> modules : {architecture_->modules, std::span<const Module>(kUsualModules)}) {
    for (const Module& module : modules) {
      const auto name = translate(module, tensor.name);
      const bool plain_bias = tensor.name.ends_with(".bias") && tensor.name != module.gguf;
      if (name) places.push_back({prefix + *name, module.bias, plain_bias ? nullptr : module.load});
    }
    if (!places.empty()) break;
  }
  return places;
}

WeightStore::Place WeightStore::locate(const TensorName& tensor) const {
  const std::vector<Place> places = alternatives(tensor);
  if (settings_.from_gguf() || places.empty()) {
    return {gguf_name(tensor), places.empty() ? "" : places.front().bias};
  }
  for (const Place& place : places) {
    if (pool_.has_any(place.name)) return place;
  }
  return places.front();
}

bool WeightStore::has(const TensorName& tensor) const {
  if (given_) return given_->contains(gguf_name(tensor));
  return loaded_.contains(tensor) || pool_.has_any(locate(tensor).name);
}

Weight WeightStore::derive(const TensorName& tensor, const std::function<Weight()>& make) {
  const auto found = loaded_.find(tensor);
  return found != loaded_.end() ? found->second : loaded_.emplace(tensor, make()).first->second;
}

Weight WeightStore::get(const TensorName& tensor) {
  return derive(tensor, [&] {
    if (given_ && has(tensor)) return given_->at(gguf_name(tensor));
    const Place place = locate(tensor);
    Weight weight = place.take(pool_);
    taken_from_[tensor] = place;
    return weight;
  });
}

Weight WeightStore::get(const TensorName& tensor, std::int64_t rows, std::int64_t cols) {
  Weight weight = get(tensor);
  if (weight.rows != rows || weight.cols != cols) {
    fail(
        ErrorKind::bad_file,
        "In {}, {} has {} rows of {}, but the configuration calls for {} of {}. Check that both are of the same model.",
        origin_, in_quotes(weight.name), weight.rows, weight.cols, rows, cols);
  }
  return weight;
}

std::optional<Weight> WeightStore::bias(const TensorName& module, std::int64_t rows, std::int64_t cols) {
  const TensorName tensor{module.layer, module.name + ".bias"};
  const std::string_view rule = locate(tensor).bias;
  const bool stated = settings_.from_gguf() ? has(tensor) : settings_.flag({rule}).value_or(false);
  if (rule != kAlways && !stated) return std::nullopt;
  return get(tensor, rows, cols);
}

std::vector<SurveyedTensor> WeightStore::survey(const ModelFiles& files) const {
  const auto untouched = std::make_shared<const TensorPool>(files);
  std::vector<SurveyedTensor> tensors;
  for (const auto& [name, place] : taken_from_) {
    const std::vector<std::int64_t>& shape = untouched->peek(place.name).shape;
    const bool converted = place.load != nullptr;
    const std::int64_t parts = converted && shape.size() == 3 ? shape.front() : 1;
    tensors.push_back({name, loaded_.at(name), converted, parts, [untouched, place, parts](std::int64_t part) {
                         TensorPool pool = untouched->excerpt(place.name, part, parts);
                         return place.take(pool);
                       }});
  }
  return tensors;
}

void WeightStore::ignore(const TensorName& module) {
  pool_.discard(locate(module).name + ".");
}

}  // namespace scoria
