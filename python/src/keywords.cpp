#include "keywords.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <scoria/error.hpp>
#include <string>
#include <utility>
#include <vector>

namespace scoria::python {
namespace {

namespace nb = nanobind;

template <typename Value>
constexpr const char* kTypeName = "a str";
template <>
constexpr const char* kTypeName<bool> = "True or False";
template <>
constexpr const char* kTypeName<int> = "an int of 32 bits";
template <>
constexpr const char* kTypeName<std::uint64_t> = "an int from 0 to 2**64 - 1";
template <>
constexpr const char* kTypeName<float> = "a float";
template <>
constexpr const char* kTypeName<std::vector<int>> = "a list of ints";

std::string shown(nb::handle value) {
  return nb::repr(value).c_str();
}

// None is the same as leaving a keyword out.
class Keywords {
 public:
  explicit Keywords(nb::dict given) : given_(std::move(given)) {}

  template <typename Value>
  void read(const char* name, std::optional<Value>& target) {
    known_.emplace_back(name);
    const nb::object given = given_.get(name, nb::none());
    if (given.is_none()) return;
    if (!nb::try_cast(given, target.emplace())) {
      throw nb::type_error((std::string(name) + " takes " + kTypeName<Value> + ", not " + shown(given) + '.').c_str());
    }
  }

  template <typename Value>
  void read(const char* name, Value& target) {
    std::optional<Value> value;
    read(name, value);
    if (value) target = *std::move(value);
  }

  template <typename Enum, typename Target>
  void choose(const char* name, Target& target, std::initializer_list<std::pair<const char*, Enum>> choices) {
    std::optional<std::string> word;
    read(name, word);
    if (!word) return;
    std::string list;
    for (const auto& [choice, value] : choices) {
      if (*word == choice) {
        target = value;
        return;
      }
      list += std::string(list.empty() ? "" : ", ") + choice;
    }
    throw Error(ErrorKind::invalid_argument, name + (" takes one of " + list + ", not " + shown(given_[name]) + '.'));
  }

  void refuse_others() const {
    for (const auto [name, value] : given_) {
      if (std::ranges::find(known_, nb::cast<std::string>(name)) != known_.end()) continue;
      std::string message = "There is no option " + shown(name) + ". The options are";
      for (const std::string& known : known_) message += ' ' + known + (known == known_.back() ? '.' : ',');
      throw nb::type_error(message.c_str());
    }
  }

 private:
  nb::dict given_;
  std::vector<std::string> known_;
};

}  // namespace

EngineOptions engine_options(const nb::dict& given) {
  using Backend = EngineOptions::Backend;
  using Precision = EngineOptions::Precision;
  using CacheType = EngineOptions::CacheType;
  using Speculation = EngineOptions::Speculation;
  using Pooling = EngineOptions::Pooling;
  EngineOptions options{.embed = Pooling::of_model};
  Keywords keywords(given);
  keywords.choose<Backend>("backend", options.backend,
                           {{"auto", Backend::automatic}, {"cpu", Backend::cpu}, {"vulkan", Backend::vulkan}});
  keywords.read("device", options.device);
  keywords.read("further_devices", options.further_devices);
  keywords.read("tier", options.tier);
  keywords.choose<Precision>("precision", options.precision, {{"fast", Precision::fast}, {"exact", Precision::exact}});
  keywords.read("context", options.context);
  keywords.read("threads", options.threads);
  keywords.read("memory", options.memory);
  keywords.choose<CacheType>("cache_type", options.cache_type, {{"f16", CacheType::f16}, {"q8", CacheType::q8}});
  keywords.read("quant", options.quant);
  keywords.read("deterministic", options.deterministic);
  keywords.read("deterministic_batch", options.deterministic_batch);
  keywords.read("require_signed", options.require_signed);
  keywords.read("parallel", options.parallel);
  keywords.read("chat_template", options.chat_template);
  keywords.read("constant_time", options.constant_time);
  keywords.read("audit", options.audit);
  keywords.choose<Speculation>("speculate", options.speculate,
                               {{"none", Speculation::none}, {"ngram", Speculation::ngram}, {"mtp", Speculation::mtp}});
  keywords.read("draft", options.draft);
  keywords.choose<Pooling>("pooling", options.embed,
                           {{"mean", Pooling::mean}, {"cls", Pooling::cls}, {"last", Pooling::last}});
  keywords.refuse_others();
  return options;
}

ReplyOptions reply_options(const nb::dict& given) {
  ReplyOptions options{.separate_reasoning = true};
  Keywords keywords(given);
  keywords.read("max_tokens", options.max_tokens);
  keywords.read("temperature", options.sampling.temperature);
  keywords.read("top_k", options.sampling.top_k);
  keywords.read("top_p", options.sampling.top_p);
  keywords.read("min_p", options.sampling.min_p);
  keywords.read("repeat_penalty", options.sampling.repeat_penalty);
  keywords.read("penalty_length", options.sampling.penalty_length);
  keywords.read("seed", options.sampling.seed);
  keywords.read("ignore_eos", options.ignore_eos);
  keywords.read("allow_control_tokens", options.allow_control_tokens);
  keywords.read("think", options.think);
  keywords.read("separate_reasoning", options.separate_reasoning);
  keywords.refuse_others();
  return options;
}

}  // namespace scoria::python
