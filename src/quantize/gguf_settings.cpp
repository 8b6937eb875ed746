#include "quantize/gguf_settings.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/log.hpp"
#include "formats/diagnosis.hpp"
#include "formats/rope_config.hpp"
#include "models/attention.hpp"
#include "models/blocks.hpp"
#include "models/experts.hpp"

namespace scoria::quantize {
namespace {

using models::listed_as_local;

constexpr int kAnySize = std::numeric_limits<int>::max();

// What the parts below write with. Sizes come from the tensors' shapes where they can, since the model has checked
// those.
class Conversion {
 public:
  Conversion(const Source& source, GgufWriter& writer)
      : config(source.checkpoint().config()),
        settings(source.checkpoint().settings()),
        source_(source),
        writer_(writer) {}

  std::string key(std::string_view name) const { return fmt::format("{}.{}", config.family, name); }
  GgufWriter& writer() const { return writer_; }
  const Checkpoint& checkpoint() const { return source_.checkpoint(); }

  void size(std::string_view name, std::int64_t value) {
    writer_.set_unsigned(key(name), static_cast<std::uint32_t>(value));
  }
  void number(std::string_view name, std::optional<double> value) {
    if (value) writer_.set_float(key(name), static_cast<float>(*value));
  }
  // One size, or a list if the layers differ.
  void sizes(std::string_view name, const std::vector<std::int32_t>& values) {
    if (std::ranges::count(values, values.front()) == std::ssize(values)) return size(name, values.front());
    writer_.set_ints(key(name), values);
  }

  // These take config.json's keys.
  int stated(std::string_view json, std::string_view alias = {}) const { return settings.size({json, {}, alias}); }
  std::optional<double> stated_number(std::string_view json) const { return settings.fields().number(json); }
  bool is_set(std::string_view json) const { return settings.flag({json}) == true; }

  // 0 if there is none, or if the context never passes it.
  int window() const { return settings.integer({"sliding_window"}, 1, kAnySize).value_or(0); }
  bool has_window() const { return window() > 0 && window() < config.context_length; }

  bool has(int layer, const char* tensor) const { return checkpoint().weights().has({layer, tensor}); }
  Weight tensor(int layer, const char* name) const { return checkpoint().weights().get({layer, name}); }

  bool in_all_layers(const std::function<bool(int layer)>& holds) const {
    for (int layer = 0; layer < config.layers; ++layer) {
      if (!holds(layer)) return false;
    }
    return true;
  }

  void require(bool holds, std::string_view what) const {
    if (holds) return;
    fail(ErrorKind::unsupported,
         "{} cannot be written as GGUF, which has no place for {}. Run it with --quant instead, which keeps all "
         "settings.",
         source_.files().origin(), what);
  }

  const ModelConfig& config;
  const Settings& settings;
  SettingTensors tensors;

 private:
  const Source& source_;
  GgufWriter& writer_;
};

int head_dim(const Conversion& c) {
  return c.settings.integer({"head_dim"}, 1, kMaxHeadDim).value_or(c.config.width / c.settings.size(models::kHeads));
}

void heads(Conversion& c) {
  const int count = c.settings.size(models::kHeads);
  c.size("attention.head_count", count);
  c.size("attention.head_count_kv", c.settings.integer({"num_key_value_heads"}, 1, count).value_or(count));
  c.size("attention.key_length", head_dim(c));
  c.size("attention.value_length", head_dim(c));
}

void experts(Conversion& c) {
  const int count = models::count_experts(c.settings);
  if (count == 0) return;
  c.require(c.in_all_layers([&](int layer) { return c.has(layer, "ffn_gate_inp.weight"); }), "layers without experts");
  c.size("expert_count", count);
  c.size("expert_used_count", c.stated("num_experts_per_tok", "top_k_experts"));
  c.size("expert_feed_forward_length",
         c.tensor(0, c.has(0, "ffn_down.0.weight") ? "ffn_down.0.weight" : "ffn_down_exps.weight").cols);
}

void decoder(Conversion& c) {
  heads(c);
  if (c.settings.has(models::kFfnWidth)) c.size("feed_forward_length", c.settings.size(models::kFfnWidth));
  c.number("attention.layer_norm_rms_epsilon", c.stated_number("rms_norm_eps"));
}

std::vector<float> divisors(double base, const std::vector<double>& frequencies) {
  constexpr float kNeverRotated = 1e30F;
  const std::vector<double> plain = rope_frequencies(base, 2 * static_cast<int>(frequencies.size()));
  std::vector<float> result(plain.size(), kNeverRotated);
  for (std::size_t i = 0; i < plain.size(); ++i) {
    if (frequencies[i] != 0) result[i] = static_cast<float>(plain[i] / frequencies[i]);
  }
  return result;
}

void write_yarn(Conversion& c, const YarnScaling& yarn, double magnitude) {
  c.writer().set_string(c.key("rope.scaling.type"), "yarn");
  c.number("rope.scaling.factor", yarn.factor);
  c.size("rope.scaling.original_context_length", yarn.original_context);
  c.number("rope.scaling.yarn_beta_fast", yarn.fast_turns);
  c.number("rope.scaling.yarn_beta_slow", yarn.slow_turns);
  c.writer().set_bool(c.key("rope.scaling.yarn_truncate"), yarn.whole_pairs.value_or(true));
  if (magnitude != yarn_magnitude(yarn.factor)) c.number("rope.scaling.yarn_attn_factor", magnitude);
}

void write_rope(Conversion& c, RopeKind kind, int head_size) {
  constexpr auto kTakeDivisors = std::to_array<std::string_view>({"llama", "granite", "gemma4"});
  const auto [rope, base, scaling, linear_factor, yarn] = read_stated_rope(c.settings, kind, head_size);
  c.number("rope.freq_base", base);
  c.size("rope.dimension_count", 2 * std::ssize(rope.frequencies));
  if (linear_factor) {
    c.writer().set_string(c.key("rope.scaling.type"), "linear");
    c.number("rope.scaling.factor", linear_factor);
  } else if (yarn) {
    write_yarn(c, *yarn, rope.magnitude);
  } else if (rope.long_after > 0) {
    c.require(c.config.family == "phi3", "LongRoPE in this family");
    c.size("rope.scaling.original_context_length", rope.long_after);
    c.number("rope.scaling.attn_factor", rope.magnitude);
    c.tensors.emplace_back("rope_factors_long.weight", divisors(base, rope.long_frequencies));
    c.tensors.emplace_back("rope_factors_short.weight", divisors(base, rope.frequencies));
  } else if (scaling != "default" || c.config.family == "gemma4") {
    c.require(std::ranges::count(kTakeDivisors, c.config.family) != 0,
              "the RoPE scaling " + scaling + " in this family");
    c.tensors.emplace_back("rope_freqs.weight", divisors(base, rope.frequencies));
  }
}

void write_local_rope(Conversion& c, int head_size) {
  const StatedRope local = read_stated_rope(c.settings, RopeKind::local, head_size);
  c.require(local.scaling == "default", "a scaled RoPE in layers with a window");
  c.number("rope.freq_base_swa", local.base);
}

void rope(Conversion& c) {
  write_rope(c, RopeKind::shared, head_dim(c));
}

// Of Mistral and Phi-3.
void window_in_all_layers(Conversion& c) {
  if (c.has_window()) log_warning("llama.cpp ignores this model's window, so it departs after {} tokens.", c.window());
  if (c.has_window() || c.config.family == "phi3") c.size("attention.sliding_window", c.window());
}

// Readers know the period from the family.
void windows_with_period(Conversion& c, int period) {
  const int own = c.settings.integer({"sliding_window_pattern"}, 1, kMaxLayers).value_or(period);
  const auto is_usual = [&](int layer) {
    return listed_as_local(c.settings, layer).value_or((layer + 1) % own != 0) == ((layer + 1) % period != 0);
  };
  c.require(c.window() > 0 && c.in_all_layers(is_usual), "another pattern of windows than the family's");
  c.size("attention.sliding_window", c.window());
}

void no_window(Conversion& c) {
  const int first_local = c.settings.integer({"max_window_layers"}, 0, kAnySize).value_or(0);
  const auto is_global = [&](int layer) { return !listed_as_local(c.settings, layer).value_or(layer >= first_local); };
  c.require(!c.is_set("use_sliding_window") || !c.has_window() || c.in_all_layers(is_global), "use_sliding_window");
}

void gemma_scalars(Conversion& c, int layers_of_27b) {
  const int usual = c.config.layers == layers_of_27b ? c.config.width / c.settings.size(models::kHeads) : head_dim(c);
  c.require(c.stated_number("query_pre_attn_scalar").value_or(usual) == usual, "its query_pre_attn_scalar");
  c.number("final_logit_softcapping", c.stated_number("final_logit_softcapping"));
}

void gemma2(Conversion& c) {
  windows_with_period(c, 2);
  gemma_scalars(c, 46);
  c.require(c.stated_number("attn_logit_softcapping") > 0 && c.stated_number("final_logit_softcapping") > 0,
            "a Gemma 2 without its caps");
  c.number("attn_logit_softcapping", c.stated_number("attn_logit_softcapping"));
}

void gemma3(Conversion& c) {
  windows_with_period(c, 6);
  gemma_scalars(c, 62);
  write_rope(c, RopeKind::global, head_dim(c));
  write_local_rope(c, head_dim(c));
}

void gemma4(Conversion& c) {
  std::vector<bool> is_local;
  std::vector<std::int32_t> kv_heads;
  std::vector<std::int32_t> ffn_widths;
  std::array<int, 2> head_sizes{};  // of global layers and of local ones
  std::array<int, 2> last_kv_heads{};
  for (int layer = 0; layer < c.config.layers; ++layer) {
    const bool local = layer + 1 < c.config.layers && listed_as_local(c.settings, layer).value_or((layer + 1) % 6 != 0);
    const auto head_size = static_cast<int>(c.tensor(layer, "attn_q_norm.weight").cols);
    const std::size_t kind = local ? 1 : 0;
    c.require(head_sizes[kind] == 0 || head_sizes[kind] == head_size, "heads of several sizes in layers of one kind");
    head_sizes[kind] = head_size;
    if (c.has(layer, "attn_k.weight")) {
      last_kv_heads[kind] = static_cast<int>(c.tensor(layer, "attn_k.weight").rows / head_size);
    }
    is_local.push_back(local);
    kv_heads.push_back(last_kv_heads[kind]);
    ffn_widths.push_back(static_cast<std::int32_t>(c.tensor(layer, "ffn_down.weight").cols));
  }
  const int local_size = head_sizes[1] > 0 ? head_sizes[1] : head_dim(c);
  for (const std::string key : {"attention.key_length", "attention.value_length", "rope.dimension_count"}) {
    c.size(key, head_sizes[0]);
    c.size(key + "_swa", local_size);
  }
  write_rope(c, RopeKind::global, head_sizes[0]);
  write_local_rope(c, local_size);
  c.sizes("attention.head_count_kv", kv_heads);
  c.sizes("feed_forward_length", ffn_widths);
  c.size("attention.sliding_window", c.window());
  c.writer().set_bools(c.key("attention.sliding_window_pattern"), is_local);
  c.size("attention.shared_kv_layers", c.settings.fields().integer("num_kv_shared_layers").value_or(0));
  c.size("embedding_length_per_layer_input", c.settings.fields().integer("hidden_size_per_layer_input").value_or(0));
  c.number("final_logit_softcapping", c.stated_number("final_logit_softcapping"));
  if (c.is_set("enable_moe_block")) experts(c);
}

void granite(Conversion& c) {
  c.number("attention.scale", c.stated_number("attention_multiplier"));
  c.number("embedding_scale", c.stated_number("embedding_multiplier"));
  c.number("residual_scale", c.stated_number("residual_multiplier"));
  c.number("logit_scale", c.stated_number("logits_scaling").value_or(1));
}

void gpt_oss(Conversion& c) {
  windows_with_period(c, 2);
}

void phi3(Conversion& c) {
  const Key original{"original_max_position_embeddings"};
  if (c.settings.has(original))
    c.size("rope.scaling.original_context_length", c.settings.size(original, kMaxContextLength));
}

void qwen3_moe(Conversion& c) {
  c.require(models::count_experts(c.settings) > 0, "a Qwen3 MoE without experts");
  c.require(c.is_set("norm_topk_prob"), "norm_topk_prob being false");
}

void smollm3(Conversion& c) {
  const int period = c.settings.integer({"no_rope_layer_interval"}, 1, kMaxLayers).value_or(4);
  const auto is_usual = [&](int layer) {
    const bool rotates = c.settings.layer_flag({"no_rope_layers"}, layer).value_or((layer + 1) % period != 0);
    const bool local = listed_as_local(c.settings, layer).value_or(!rotates && c.is_set("use_sliding_window"));
    return rotates == ((layer + 1) % 4 != 0) && !(local && c.has_window());
  };
  c.require(c.in_all_layers(is_usual), "a window, or other layers without RoPE than every fourth");
}

void delta_net(Conversion& c) {
  const auto attends = [&](int layer) { return c.has(layer, "attn_q.weight"); };
  int period = 1;
  while (period <= c.config.layers && !attends(period - 1)) ++period;
  c.require(c.in_all_layers([&](int layer) { return attends(layer) == ((layer + 1) % period == 0); }),
            "attention layers at uneven distances");
  c.size("full_attention_interval", period);
  c.size("ssm.conv_kernel", c.stated("linear_conv_kernel_dim"));
  c.size("ssm.state_size", c.stated("linear_key_head_dim"));
  c.size("ssm.group_count", c.stated("linear_num_key_heads"));
  c.size("ssm.time_step_rank", c.stated("linear_num_value_heads"));
  c.size("ssm.inner_size", std::int64_t{c.stated("linear_num_value_heads")} * c.stated("linear_value_head_dim"));
  if (c.has(0, "ffn_down_shexp.weight"))
    c.size("expert_shared_feed_forward_length", c.tensor(0, "ffn_down_shexp.weight").cols);

  std::array<std::int32_t, 4> sections{11, 11, 10, 0};  // of an image's axes, which text does not tell apart
  for (const char* key : {"rope_parameters", "rope_scaling"}) {
    const auto parameters = c.settings.fields().object(key);
    const auto stated = parameters ? parameters->integers("mrope_section") : std::vector<std::int64_t>();
    if (stated.size() <= sections.size()) std::ranges::copy(stated, sections.begin());
  }
  c.writer().set_ints(c.key("rope.dimension_sections"), sections);
}

// Of GPT-2 and BERT.
void with_layer_norm(Conversion& c) {
  c.size("attention.head_count", c.settings.size(models::kHeads));
  c.size("feed_forward_length", c.tensor(0, "ffn_up.weight").rows);
  c.number("attention.layer_norm_epsilon", c.settings.epsilon({"layer_norm_eps", {}, "layer_norm_epsilon"}));
  c.require(c.settings.flag({"scale_attn_weights"}) != false, "scale_attn_weights being false");
}

void bert(Conversion& c) {
  c.writer().set_bool(c.key("attention.causal"), false);
  const Weight types = c.checkpoint().weights().get({.name = "token_types.weight"});
  c.writer().set_unsigned("tokenizer.ggml.token_type_count", static_cast<std::uint32_t>(types.rows));
}

void mamba(Conversion& c) {
  c.require(!c.is_set("use_bias") && c.is_set("use_conv_bias"), "other biases than the convolution's");
  const Weight rates = c.tensor(0, "ssm_a");
  c.size("feed_forward_length", 0);
  c.size("attention.head_count", 0);
  c.number("attention.layer_norm_rms_epsilon", c.stated_number("layer_norm_epsilon"));
  c.size("ssm.conv_kernel", c.stated("conv_kernel"));
  c.size("ssm.inner_size", rates.rows);
  c.size("ssm.state_size", rates.cols);
  c.size("ssm.time_step_rank", c.tensor(0, "ssm_dt.weight").cols);
  c.writer().set_bool(c.key("ssm.dt_b_c_rms"), false);
}

struct Parts {
  std::string_view architecture;
  std::array<void (*)(Conversion&), 5> parts;  // a later one may replace an earlier one's key
};

constexpr auto kArchitectures = std::to_array<Parts>({
    {"bert", {with_layer_norm, bert}},
    {"gemma2", {decoder, rope, gemma2}},
    {"gemma3", {decoder, gemma3}},
    {"gemma4", {decoder, gemma4}},
    {"gpt-oss", {decoder, rope, experts, gpt_oss}},
    {"gpt2", {with_layer_norm}},
    {"granite", {decoder, rope, granite}},
    {"llama", {decoder, rope, experts, window_in_all_layers}},
    {"mamba", {mamba}},
    {"olmo2", {decoder, rope}},
    {"phi3", {decoder, phi3, rope, window_in_all_layers}},
    {"qwen2", {decoder, rope, no_window}},
    {"qwen3", {decoder, rope, no_window}},
    {"qwen35", {decoder, rope, delta_net}},
    {"qwen35moe", {decoder, rope, experts, delta_net}},
    {"qwen3moe", {decoder, rope, experts, no_window, qwen3_moe}},
    {"smollm3", {decoder, rope, smollm3}},
});

}  // namespace

SettingTensors write_gguf_settings(const Source& source, GgufWriter& writer) {
  Conversion c(source, writer);
  const auto* row = std::ranges::find(kArchitectures, c.config.family, &Parts::architecture);
  c.require(row != kArchitectures.end(), "its family");
  c.size("block_count", c.config.layers);
  c.size("context_length", c.config.context_length);
  c.size("embedding_length", c.config.width);
  c.size("vocab_size", c.config.vocab_size);
  for (const auto part : row->parts) {
    if (part != nullptr) part(c);
  }

  const std::optional<EmbeddingSettings> embedding = read_embedding_settings(source.files());
  if (embedding) c.size("pooling_type", gguf_pooling_type(embedding->pooling));
  // Any GGUF without a head has its embedding for one.
  c.require(embedding || c.checkpoint().is_encoder() || c.checkpoint().generates(),
            "a model with no head and no pooling");
  return std::move(c.tensors);
}

}  // namespace scoria::quantize
