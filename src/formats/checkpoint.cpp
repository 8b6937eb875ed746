#include "formats/checkpoint.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "formats/config_rules.hpp"
#include "formats/diagnosis.hpp"
#include "formats/gguf_config.hpp"
#include "formats/tensor_pool.hpp"
#include "formats/transformers_config.hpp"

namespace scoria {
namespace {

using Weights = std::map<std::string, Weight, std::less<>>;

constexpr const char* kEmbedding = "token_embd.weight";
constexpr const char* kHead = "output.weight";

// Calls visit(module, its name in GGUF, its name in transformers).
template <typename Visit>
void for_each_module(const TensorNames& names, int layers, Visit visit) {
  for (const Module& module : names.model) visit(module, std::string(module.gguf), std::string(module.transformers));
  for (int layer = 0; layer < layers; ++layer) {
    for (const Module& module : names.layer) {
      visit(module, fmt::format("blk.{}.{}", layer, module.gguf),
            fmt::format("{}.{}.{}", names.layers, layer, module.transformers));
    }
  }
}

template <std::size_t kSize>
void transpose_elements(const Weight& weight, std::byte* out) {
  constexpr std::size_t kStrip = 16;  // rows read side by side, so that each write fills a cache line
  const auto rows = static_cast<std::size_t>(weight.rows);
  const auto cols = static_cast<std::size_t>(weight.cols);
  for (std::size_t first = 0; first < rows; first += kStrip) {
    for (std::size_t col = 0; col < cols; ++col) {
      for (std::size_t row = first; row < std::min(first + kStrip, rows); ++row) {
        std::memcpy(out + (col * rows + row) * kSize, weight.data + (row * cols + col) * kSize, kSize);
      }
    }
  }
}

// Of a float type, as all safetensors weights are.
Weight transposed(const Weight& weight) {
  const auto bytes = std::make_shared<std::vector<std::byte>>(weight.bytes());
  (weight.type->block_bytes == 4 ? transpose_elements<4> : transpose_elements<2>)(weight, bytes->data());
  return {weight.name, weight.type, weight.cols, weight.rows, bytes->data(), bytes};
}

bool same_values(const Weight& first, const Weight& second) {
  return first.type == second.type && first.rows == second.rows && first.cols == second.cols &&
         std::memcmp(first.data, second.data, first.bytes()) == 0;
}

ModelConfig load_gguf(const ModelFiles& files, Weights& weights) {
  const Architecture& architecture = read_gguf_architecture(*files.gguf());
  TensorPool pool(files);
  ModelConfig config = read_gguf_config(*files.gguf(), architecture, pool.take_if_present("rope_freqs.weight"));

  for_each_module(architecture.tensors, config.layers, [&](const Module& module, const std::string& name, auto&&) {
    const std::string bias = name + ".bias";
    weights[name + ".weight"] = pool.take(name + ".weight");
    if (module.bias == Module::Bias::always) weights[bias] = pool.take(bias);
    if (module.bias != Module::Bias::if_set) return;
    if (const auto stored = pool.take_if_present(bias)) weights[bias] = *stored;
  });
  const Weight& embedding = weights.at(kEmbedding);
  weights[kHead] = pool.take_if_present(kHead).value_or(embedding);
  pool.check_all_taken();

  if (embedding.rows > kMaxVocabSize) fail_damaged(files.origin(), fmt::format("it has {} tokens", embedding.rows));
  config.vocab_size = static_cast<int>(embedding.rows);
  return config;
}

ModelConfig load_safetensors(const ModelFiles& files, Weights& weights) {
  const TransformersConfig config = read_transformers_config(files.read_config());
  const auto is_set = [&](std::string_view setting) { return config.settings.boolean(setting).value_or(false); };
  const bool tied = is_set("tie_word_embeddings");
  TensorPool pool(files);
  const std::optional<Weight> head = pool.take_if_present("lm_head.weight");

  const auto load = [&](const Module& module, const std::string& name, const std::string& stored) {
    // Of two tied tensors, a file may keep either.
    const bool may_be_head = tied && head && name + ".weight" == kEmbedding;
    const Weight weight =
        may_be_head ? pool.take_if_present(stored + ".weight").value_or(*head) : pool.take(stored + ".weight");
    weights[name + ".weight"] = module.conv1d ? transposed(weight) : weight;
    if (module.bias == Module::Bias::always || (module.bias == Module::Bias::if_set && is_set(module.bias_setting))) {
      weights[name + ".bias"] = pool.take(stored + ".bias");
    }
  };
  for_each_module(config.architecture->tensors, config.model.layers, load);
  pool.check_all_taken();

  if (!head && !tied) {
    fail(ErrorKind::bad_file,
         "{} lacks the tensor \"lm_head.weight\". If the embedding serves as one, set tie_word_embeddings to true in "
         "config.json.",
         files.origin());
  }
  // transformers, too, keeps a head that differs from the embedding, whatever the config says.
  const Weight& embedding = weights.at(kEmbedding);
  weights[kHead] = tied && (!head || same_values(*head, embedding)) ? embedding : *head;
  return config.model;
}

}  // namespace

Checkpoint::Checkpoint(const ModelFiles& files) : origin_(files.origin()) {
  config_ = files.gguf() != nullptr ? load_gguf(files, weights_) : load_safetensors(files, weights_);
}

Weight Checkpoint::matrix(std::string_view name, std::int64_t rows, std::int64_t cols) const {
  const auto found = weights_.find(name);
  if (found == weights_.end()) {
    fail(ErrorKind::bad_file, "{} lacks the tensor {}. Download or convert it again.", origin_, in_quotes(name));
  }
  const Weight& weight = found->second;
  if (weight.rows != rows || weight.cols != cols) {
    fail(
        ErrorKind::bad_file,
        "In {}, {} has {} rows of {}, but the configuration calls for {} of {}. Check that both are of the same model.",
        origin_, in_quotes(weight.name), weight.rows, weight.cols, rows, cols);
  }
  return weight;
}

Weight Checkpoint::vector(std::string_view name, std::int64_t size) const {
  return matrix(name, 1, size);
}

std::optional<Weight> Checkpoint::optional_vector(std::string_view name, std::int64_t size) const {
  if (!weights_.contains(name)) return std::nullopt;
  return vector(name, size);
}

}  // namespace scoria
