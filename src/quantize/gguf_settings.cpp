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
#include "models/family_settings.hpp"

namespace scoria::quantize {
namespace {

using namespace models;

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
  // One that is computed, and so may lie beyond what any setting may.
  void multiplier(std::string_view name, double value) {
    require(value >= kMinMultiplier && value <= kMaxMultiplier, fmt::format("a {} of {}", name, value));
    number(name, value);
  }
  // One size, or a list if the layers differ.
  void sizes(std::string_view name, const std::vector<std::int32_t>& values) {
    if (std::ranges::count(values, values.front()) == std::ssize(values)) return size(name, values.front());
    writer_.set_ints(key(name), values);
  }

  // From a setting's name in config.json to its name in GGUF.
  void copy_size(const Key& key) { size(key.gguf, settings.size(key)); }
  void copy_number(const Key& key) { number(key.gguf, stated_number(key)); }

  std::optional<double> stated_number(const Key& key) const { return settings.fields().number(settings.name(key)); }
  bool is_set(const Key& key) const { return settings.flag(key) == true; }

  // Before the family's own changes.
  Attention attention() const { return read_attention(settings, 0); }
  int window() const { return attention().window; }
  // False too if the context never passes it.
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

void experts(Conversion& c) {
  if (count_experts(c.settings) == 0) return;
  c.require(c.in_all_layers([&](int layer) { return c.has(layer, "ffn_gate_inp.weight"); }), "layers without experts");
  c.copy_size(kExperts);
  c.copy_size(kChosenExperts);
  c.size(kExpertWidth.gguf,
         c.tensor(0, c.has(0, "ffn_down.0.weight") ? "ffn_down.0.weight" : "ffn_down_exps.weight").cols);
}

void decoder(Conversion& c) {
  const Attention attention = c.attention();
  c.size(kHeads.gguf, attention.heads);
  c.size(kKvHeads.gguf, attention.kv_heads);
  c.size(kHeadDim.gguf, attention.head_dim);
  c.size(kValueHeadDim.gguf, attention.head_dim);
  if (c.settings.has(kFfnWidth)) c.copy_size(kFfnWidth);
  c.copy_number(kRmsEpsilon);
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
  c.multiplier("rope.scaling.factor", yarn.factor);
  c.size(kOriginalContext.gguf, yarn.original_context);
  c.number("rope.scaling.yarn_beta_fast", yarn.fast_turns);
  c.number("rope.scaling.yarn_beta_slow", yarn.slow_turns);
  c.writer().set_bool(c.key("rope.scaling.yarn_truncate"), yarn.whole_pairs.value_or(true));
  if (magnitude != yarn_magnitude(yarn.factor)) c.multiplier("rope.scaling.yarn_attn_factor", magnitude);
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
    c.size(kOriginalContext.gguf, rope.long_after);
    c.multiplier("rope.scaling.attn_factor", rope.magnitude);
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

void shared_rope(Conversion& c) {
  write_rope(c, RopeKind::shared, c.attention().head_dim);
}

// Of Mistral and Phi-3.
void window_in_all_layers(Conversion& c) {
  if (c.has_window()) log_warning("llama.cpp ignores this model's window, so it departs after {} tokens.", c.window());
  if (c.has_window() || c.config.family == "phi3") c.size(kWindow.gguf, c.window());
}

// Readers know the period from the family.
void windows_with_period(Conversion& c, int period) {
  const auto is_usual = [&](int layer) {
    return is_local_by_period(c.settings, layer, period) == ((layer + 1) % period != 0);
  };
  c.require(c.window() > 0 && c.in_all_layers(is_usual), "another pattern of windows than the family's");
  c.size(kWindow.gguf, c.window());
}

void no_window(Conversion& c) {
  const auto is_global = [&](int layer) { return !qwen::is_local(c.settings, layer); };
  c.require(!c.has_window() || c.in_all_layers(is_global), "use_sliding_window");
}

void any_gemma(Conversion& c, gemma::Generation generation) {
  windows_with_period(c, generation.period);
  const int usual = gemma::published_score_scalar(c.settings, generation);
  c.require(c.stated_number(gemma::kScoreScalar).value_or(usual) == usual, "its query_pre_attn_scalar");
  c.copy_number(kLogitCap);
}

void gemma2_keys(Conversion& c) {
  any_gemma(c, gemma::kSecond);
  c.require(c.stated_number(gemma::kScoreCap) > 0 && c.stated_number(kLogitCap) > 0, "a Gemma 2 without its caps");
  c.copy_number(gemma::kScoreCap);
}

void gemma3_keys(Conversion& c) {
  any_gemma(c, gemma::kThird);
  write_rope(c, RopeKind::global, c.attention().head_dim);
  write_local_rope(c, c.attention().head_dim);
}

void gemma4_keys(Conversion& c) {
  std::vector<bool> is_local;
  std::vector<std::int32_t> kv_heads;
  std::vector<std::int32_t> ffn_widths;
  std::array<int, 2> head_sizes{};  // of global layers and of local ones
  std::array<int, 2> last_kv_heads{};
  for (int layer = 0; layer < c.config.layers; ++layer) {
    const bool local = gemma4::is_local(c.settings, layer);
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
  const int local_size = head_sizes[1] > 0 ? head_sizes[1] : c.attention().head_dim;
  for (const std::string key : {"attention.key_length", "attention.value_length", "rope.dimension_count"}) {
    c.size(key, head_sizes[0]);
    c.size(key + "_swa", local_size);
  }
  write_rope(c, RopeKind::global, head_sizes[0]);
  write_local_rope(c, local_size);
  c.sizes(kKvHeads.gguf, kv_heads);
  c.sizes(kFfnWidth.gguf, ffn_widths);
  c.size(kWindow.gguf, c.window());
  c.writer().set_bools(c.key(kWindowPattern.gguf), is_local);
  for (const Key& key : {gemma4::kBorrowingLayers, gemma4::kSideWidth}) {
    c.size(key.gguf, c.settings.integer(key, 0, kMaxWidth).value_or(0));
  }
  c.copy_number(kLogitCap);
  if (c.is_set(gemma4::kHasExperts)) experts(c);
}

void granite_keys(Conversion& c) {
  for (const Key& key : {granite::kScoreFactor, granite::kEmbeddingFactor, granite::kBranchFactor}) c.copy_number(key);
  c.number(granite::kLogitDivisor.gguf, c.stated_number(granite::kLogitDivisor).value_or(1));
}

void gpt_oss_keys(Conversion& c) {
  windows_with_period(c, gpt_oss::kPeriod);
}

void phi3_keys(Conversion& c) {
  if (!c.settings.has(kOriginalContext)) return;
  c.size(kOriginalContext.gguf, c.settings.size(kOriginalContext, kMaxContextLength));
}

void qwen3_moe_keys(Conversion& c) {
  c.require(count_experts(c.settings) > 0, "a Qwen3 MoE without experts");
  c.require(c.is_set(qwen::kRenormalizes), "norm_topk_prob being false");
}

void smollm3_keys(Conversion& c) {
  const auto is_usual = [&](int layer) {
    return smollm3::rotates(c.settings, layer) == ((layer + 1) % smollm3::kPeriod != 0) &&
           !(smollm3::is_local(c.settings, layer) && c.has_window());
  };
  c.require(c.in_all_layers(is_usual), "a window, or other layers without RoPE than every fourth");
}

void delta_net(Conversion& c) {
  const auto attends = [&](int layer) { return c.has(layer, "attn_q.weight"); };
  int period = 1;
  while (period <= c.config.layers && !attends(period - 1)) ++period;
  c.require(c.in_all_layers([&](int layer) { return attends(layer) == ((layer + 1) % period == 0); }),
            "attention layers at uneven distances");
  c.size(qwen35::kPeriod.gguf, period);
  for (const Key& key : {qwen35::kTaps, qwen35::kKeyDim, qwen35::kKeyHeads, qwen35::kValueHeads}) c.copy_size(key);
  c.size(qwen35::kValueWidth.gguf, qwen35::read_value_width(c.settings));
  if (c.has(0, "ffn_down_shexp.weight")) c.copy_size(qwen35::kSharedWidth);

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
  c.copy_size(kHeads);
  c.size(kFfnWidth.gguf, c.tensor(0, "ffn_up.weight").rows);
  c.copy_number(kLayerNormEpsilon);
  c.require(c.settings.flag({"scale_attn_weights"}) != false, "scale_attn_weights being false");
}

void bert_keys(Conversion& c) {
  c.writer().set_bool(c.key("attention.causal"), false);
  const Weight types = c.checkpoint().weights().get({.name = "token_types.weight"});
  c.writer().set_unsigned("tokenizer.ggml.token_type_count", static_cast<std::uint32_t>(types.rows));
}

void mamba_keys(Conversion& c) {
  c.require(!c.is_set({"use_bias"}) && c.is_set({"use_conv_bias"}), "other biases than the convolution's");
  c.size(kFfnWidth.gguf, 0);
  c.size(kHeads.gguf, 0);
  c.copy_number(kRmsEpsilon);
  c.copy_size(mamba::kTaps);
  c.size(mamba::kInnerWidth.gguf, c.tensor(0, "ssm_a").rows);
  c.copy_size(mamba::kStateSize);
  c.size(mamba::kIntervalRank.gguf, c.tensor(0, "ssm_dt.weight").cols);
  c.writer().set_bool(c.key("ssm.dt_b_c_rms"), false);
}

struct Parts {
  std::string_view architecture;
  std::array<void (*)(Conversion&), 5> parts;  // a later one may replace an earlier one's key
};

constexpr auto kArchitectures = std::to_array<Parts>({
    {"bert", {with_layer_norm, bert_keys}},
    {"gemma2", {decoder, shared_rope, gemma2_keys}},
    {"gemma3", {decoder, gemma3_keys}},
    {"gemma4", {decoder, gemma4_keys}},
    {"gpt-oss", {decoder, shared_rope, experts, gpt_oss_keys}},
    {"gpt2", {with_layer_norm}},
    {"granite", {decoder, shared_rope, granite_keys}},
    {"llama", {decoder, shared_rope, experts, window_in_all_layers}},
    {"mamba", {mamba_keys}},
    {"olmo2", {decoder, shared_rope}},
    {"phi3", {decoder, phi3_keys, shared_rope, window_in_all_layers}},
    {"qwen2", {decoder, shared_rope, no_window}},
    {"qwen3", {decoder, shared_rope, no_window}},
    {"qwen35", {decoder, shared_rope, delta_net}},
    {"qwen35moe", {decoder, shared_rope, experts, delta_net}},
    {"qwen3moe", {decoder, shared_rope, experts, no_window, qwen3_moe_keys}},
    {"smollm3", {decoder, shared_rope, smollm3_keys}},
});

}  // namespace

SettingTensors write_gguf_settings(const Source& source, GgufWriter& writer) {
  Conversion c(source, writer);
  const auto* row = std::ranges::find(kArchitectures, c.config.family, &Parts::architecture);
  c.require(row != kArchitectures.end(), "its family");
  c.size("block_count", c.config.layers);
  c.size(kContextLength.gguf, c.config.context_length);
  c.size(kWidth.gguf, c.config.width);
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
