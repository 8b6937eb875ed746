#include "formats/rope_config.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "base/display.hpp"
#include "base/json.hpp"
#include "formats/checked_numbers.hpp"
#include "formats/diagnosis.hpp"
#include "formats/weight_store.hpp"

namespace scoria {
namespace {

constexpr double kMinBase = 1.001;  // YaRN divides by its logarithm
constexpr double kMaxBase = 1e30;
constexpr auto kMinDivisor = static_cast<float>(kMinMultiplier);  // as GGUF holds it
constexpr double kStillDivisor = 1e29;  // the converter's way to say that a pair does not rotate is 1e30

std::vector<double> unscaled(const Settings& settings, double base, int dims) {
  if (dims == 0 || dims % 2 != 0) settings.fail_inconsistent(fmt::format("RoPE cannot pair up a head of {}", dims));
  return rope_frequencies(base, dims);
}

// `source` names the divisors.
std::vector<double> divided(std::vector<double> frequencies, const std::vector<double>& divisors,
                            const Settings& settings, std::string_view source) {
  if (divisors.size() != frequencies.size() ||
      !std::ranges::all_of(divisors, [](double divisor) { return divisor >= kMinDivisor; })) {
    fail_damaged(settings.origin(),
                 fmt::format("{} is not {} positive numbers", in_quotes(source), frequencies.size()));
  }
  for (std::size_t i = 0; i < divisors.size(); ++i) {
    frequencies[i] = divisors[i] >= kStillDivisor ? 0 : frequencies[i] / divisors[i];
  }
  return frequencies;
}

void slow_down(RopeConfig& rope, double factor) {
  for (double& frequency : rope.frequencies) frequency /= factor;
}

class TransformersRope {
 public:
  TransformersRope(const Settings& settings, RopeKind kind)
      : settings_(settings),
        kind_(kind),
        parameters_(kind == RopeKind::shared ? shared_parameters() : own_parameters(), settings.origin()) {}

  StatedRope read(int head_dim) const {
    const std::string_view type =
        parameters_.string(parameters_.find("rope_type") != nullptr ? "rope_type" : "type").value_or("default");
    if (type == "proportional") return {proportional(head_dim), base(), std::string(type)};

    StatedRope stated{RopeConfig{unscaled(settings_, base(), rotated_dims(head_dim))}, base(), std::string(type)};
    RopeConfig& rope = stated.rope;
    // Early Phi-3 files call LongRoPE "su" or "yarn".
    const bool is_long =
        type == "longrope" || type == "su" || (type == "yarn" && parameters_.find("long_factor") != nullptr);
    if (is_long && kind_ == RopeKind::shared) {
      scale_as_long_rope(rope);
    } else if (type == "linear") {
      slow_down(rope, stated.linear_factor.emplace(required("factor")));
    } else if (type == "llama3") {
      const double low = required("low_freq_factor");
      const double high = required_number(parameters_, "high_freq_factor", low, kMaxMultiplier);
      Llama3Scaling{required("factor"), original_context(), low, high}.apply(rope.frequencies);
    } else if (type == "yarn") {
      stated.yarn = scale_as_yarn(rope);
    } else if (type != "default") {
      fail_unimplemented(settings_.origin(), "rope_type", in_quotes(type));
    }
    return stated;
  }

 private:
  // Version 4 wrote rope_scaling and version 5 writes rope_parameters. With both, transformers takes the former.
  Json shared_parameters() const {
    for (const char* key : {"rope_scaling", "rope_parameters"}) {
      const auto parameters = settings_.fields().object(key);
      if (!parameters || parameters->json().empty()) continue;
      if (std::ranges::any_of(parameters->json(), &Json::is_object)) {
        fail_unimplemented(settings_.origin(), key, "an entry for each kind of layer");
      }
      return parameters->json();
    }
    return Json::object();
  }

  // Version 5 has an entry for each kind of layer. Version 4's rope_scaling is for the global ones.
  Json own_parameters() const {
    const bool global = kind_ == RopeKind::global;
    Json own = Json::object();
    if (const auto all = settings_.fields().object("rope_parameters")) {
      if (!std::ranges::all_of(all->json(), [](const Json& entry) { return entry.is_object() || entry.is_null(); })) {
        settings_.reject({"rope_parameters"}, "an object with an entry for each kind of layer");
      }
      if (const auto entry = all->object(global ? "full_attention" : "sliding_attention")) own = entry->json();
    }
    if (const auto scaling = settings_.fields().object("rope_scaling"); scaling && global) own.update(scaling->json());
    return own;
  }

  std::optional<double> optional(std::string_view key) const {
    return number_in(parameters_, key, kMinMultiplier, kMaxMultiplier);
  }

  double required(std::string_view key) const {
    return required_number(parameters_, key, kMinMultiplier, kMaxMultiplier);
  }

  // For the keys at which transformers takes 0 to mean "not set".
  std::optional<double> unless_zero(std::string_view key) const {
    return parameters_.number(key) == 0 ? std::nullopt : optional(key);
  }

  double base() const {
    if (const auto own = number_in(parameters_, "rope_theta", kMinBase, kMaxBase)) return *own;
    return required_number(settings_.fields(), kind_ == RopeKind::local ? "rope_local_base_freq" : "rope_theta",
                           kMinBase, kMaxBase);
  }

  int rotated_dims(int head_dim) const {
    constexpr Key kShare{"partial_rotary_factor"};
    // Only the families that have a default for it rotate part of a head.
    if (!settings_.fields().json().contains(kShare.json)) parameters_.accept_only({{kShare.json, Json::array({1})}});
    const double share = number_in(parameters_, kShare.json, 0, 1).value_or(settings_.number(kShare, 0, 1).value_or(1));
    return static_cast<int>(head_dim * share);
  }

  int original_context() const {
    const bool stated_above = kind_ == RopeKind::shared && settings_.has(kOriginalContext);
    return integer_in(stated_above ? settings_.fields() : parameters_, kOriginalContext.json, 2, kMaxContextLength)
        .value_or(settings_.size(kContextLength, kMaxContextLength));
  }

  double factor_or_growth() const {
    return optional("factor").value_or(settings_.size(kContextLength, kMaxContextLength) /
                                       static_cast<double>(original_context()));
  }

  // The pairs and their frequencies are those of the whole head, but only the fastest rotate.
  RopeConfig proportional(int head_dim) const {
    RopeConfig rope{unscaled(settings_, base(), head_dim)};
    const double share = number_in(parameters_, "partial_rotary_factor", 0, 1).value_or(1);
    std::fill(rope.frequencies.begin() + static_cast<int>(share * head_dim / 2), rope.frequencies.end(), 0);
    slow_down(rope, optional("factor").value_or(1));
    return rope;
  }

  YarnScaling scale_as_yarn(RopeConfig& rope) const {
    const double factor = factor_or_growth();
    // transformers looks for "truncate" only among the shared parameters.
    const auto whole_pairs = kind_ == RopeKind::shared ? parameters_.boolean("truncate") : std::nullopt;
    const YarnScaling yarn{factor, original_context(), unless_zero("beta_fast"), unless_zero("beta_slow"), whole_pairs};
    yarn.apply(rope.frequencies, base());
    const auto above = unless_zero("mscale");
    const auto below = unless_zero("mscale_all_dim");
    const double usual =
        above && below ? yarn_magnitude(factor, *above) / yarn_magnitude(factor, *below) : yarn_magnitude(factor);
    rope.magnitude = optional("attention_factor").value_or(usual);
    return yarn;
  }

  void scale_as_long_rope(RopeConfig& rope) const {
    rope.long_frequencies = divided(rope.frequencies, parameters_.numbers("long_factor"), settings_, "long_factor");
    rope.frequencies = divided(rope.frequencies, parameters_.numbers("short_factor"), settings_, "short_factor");
    rope.long_after = original_context();
    rope.magnitude = optional("attention_factor").value_or(long_rope_magnitude(factor_or_growth(), rope.long_after));
  }

  const Settings& settings_;
  RopeKind kind_;
  JsonFields parameters_;
};

class GgufRope {
 public:
  GgufRope(const Settings& settings, WeightStore& weights) : settings_(settings), weights_(weights) {}

  // Local layers are never scaled.
  RopeConfig read_local(int head_dim) const {
    return {unscaled(settings_, base("rope.freq_base_swa"), dims("rope.dimension_count_swa", head_dim))};
  }

  RopeConfig read(RopeKind kind, int head_dim) const {
    constexpr Key kType{.gguf = "rope.scaling.type"};
    RopeConfig rope{unscaled(settings_, base("rope.freq_base"), dims("rope.dimension_count", head_dim))};
    if (weights_.has({.name = "rope_freqs.weight"})) rope.frequencies = divided_by("rope_freqs.weight", rope);

    // Early files have a factor and no type, and Phi-3's have only their tensors.
    const bool has_long = weights_.has({.name = "rope_factors_long.weight"});
    const std::string_view type =
        settings_.fields().string(settings_.name(kType)).value_or(has_long ? "longrope" : "linear");
    if (type == "linear") {
      slow_down(rope, factor());
    } else if (type == "yarn") {
      scale_as_yarn(rope);
    } else if (type == "longrope" && kind == RopeKind::shared) {
      rope.long_frequencies = divided_by("rope_factors_long.weight", rope);
      rope.frequencies = divided_by("rope_factors_short.weight", rope);
      rope.long_after = settings_.size(kOriginalContext, kMaxContextLength);
    } else if (type != "none") {
      settings_.refuse(kType);
    }
    rope.magnitude *= multiplier("rope.scaling.attn_factor").value_or(1);
    return rope;
  }

 private:
  std::optional<double> multiplier(std::string_view key) const { return settings_.multiplier({.gguf = key}); }

  double base(std::string_view key) const {
    return settings_.number({.gguf = key}, kMinBase, kMaxBase).value_or(10000);
  }

  int dims(std::string_view key, int head_dim) const {
    return settings_.integer({.gguf = key}, 1, head_dim).value_or(head_dim);
  }

  // A factor of 0 means none.
  double factor() const {
    for (const char* key : {"rope.scaling.factor", "rope.scale_linear"}) {
      if (settings_.number({.gguf = key}, 0, kMaxMultiplier).value_or(0) != 0) return *multiplier(key);
    }
    return 1;
  }

  std::vector<double> divided_by(const std::string& tensor, const RopeConfig& rope) const {
    const std::vector<float> divisors = weights_.get({.name = tensor}, 1, std::ssize(rope.frequencies)).decode();
    return divided(rope.frequencies, {divisors.begin(), divisors.end()}, settings_, tensor);
  }

  void scale_as_yarn(RopeConfig& rope) const {
    const YarnScaling yarn{
        .factor = factor(),
        .original_context =
            settings_.size(settings_.has(kOriginalContext) ? kOriginalContext : kContextLength, kMaxContextLength),
        .fast_turns = multiplier("rope.scaling.yarn_beta_fast"),
        .slow_turns = multiplier("rope.scaling.yarn_beta_slow"),
        .whole_pairs = settings_.flag({.gguf = "rope.scaling.yarn_truncate"}),
    };
    yarn.apply(rope.frequencies, base("rope.freq_base"));
    rope.magnitude = multiplier("rope.scaling.yarn_attn_factor").value_or(yarn_magnitude(yarn.factor));
  }

  const Settings& settings_;
  WeightStore& weights_;
};

}  // namespace

StatedRope read_stated_rope(const Settings& settings, RopeKind kind, int head_dim) {
  return TransformersRope(settings, kind).read(head_dim);
}

RopeConfig read_rope(const Settings& settings, WeightStore& weights, RopeKind kind, int head_dim) {
  if (!settings.from_gguf()) return read_stated_rope(settings, kind, head_dim).rope;
  const GgufRope gguf(settings, weights);
  return kind == RopeKind::local ? gguf.read_local(head_dim) : gguf.read(kind, head_dim);
}

}  // namespace scoria
