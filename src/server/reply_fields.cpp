#include "server/reply_fields.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/display.hpp"
#include "base/error.hpp"
#include "engine/sampling.hpp"

namespace scoria::server {
namespace {

constexpr int kMaxChoices = 128;
constexpr std::size_t kMaxStops = 64;
constexpr std::size_t kMaxStopBytes = 256;
constexpr std::size_t kMaxSaltBytes = 256;
constexpr std::size_t kMaxBiases = 1'000'000;  // of all replies together, since each has a copy
constexpr float kMaxBias = 100;
constexpr float kMaxPenalty = 2;

struct Unimplemented {
  std::string_view key;
  std::string_view neutral = "null";
};

constexpr auto kUnimplemented = std::to_array<Unimplemented>({
    // OpenAI's
    {"audio"},
    {"function_call"},
    {"functions", "[]"},
    {"modalities", R"(["text"])"},
    {"suffix", R"("")"},
    {"verbosity", R"("medium")"},
    {"web_search_options"},
    // llama.cpp's
    {"dry_multiplier", "0"},
    {"dynatemp_range", "0"},
    {"grammar", R"("")"},
    {"json_schema"},
    {"lora", "[]"},
    {"mirostat", "0"},
    {"n_cmpl", "1"},
    {"n_predict", "-1"},
    {"n_probs", "0"},
    {"reasoning_budget", "-1"},
    {"samplers"},
    {"t_max_predict_ms", "-1"},
    {"tfs_z", "1"},
    {"top_n_sigma", "-1"},
    {"typical_p", "1"},
    {"xtc_probability", "0"},
    // vLLM's
    {"allowed_token_ids"},
    {"bad_words", "[]"},
    {"chat_template"},
    {"continue_final_message", "false"},
    {"guided_choice"},
    {"guided_grammar"},
    {"guided_json"},
    {"guided_regex"},
    {"include_reasoning", "true"},
    {"include_stop_str_in_output", "false"},
    {"length_penalty", "1"},
    {"min_tokens", "0"},
    {"prompt_logprobs"},
    {"skip_special_tokens", "true"},
    {"stop_token_ids", "[]"},
    {"structured_outputs"},
    {"thinking_token_budget"},
    {"truncate_prompt_tokens"},
    {"use_beam_search", "false"},
    // OpenRouter's
    {"reasoning"},
    {"top_a", "0"},
});

// They cannot change an answer.
constexpr auto kHarmless =
    std::to_array<std::string_view>({"metadata", "prediction", "prompt_cache_key", "prompt_cache_retention",
                                     "safety_identifier", "service_tier", "store", "user"});

// llama.cpp's clients ask for a random one with -1.
std::optional<std::uint64_t> read_seed(const Field& field) {
  if (!field.present()) return std::nullopt;
  if (!field.json().is_number_integer()) field.reject("a whole number of 64 bits");
  if (!field.json().is_number_unsigned() && field.json() == -1) return std::nullopt;
  return field.json().get<std::uint64_t>();
}

SamplingOptions read_sampling(RequestBody& body) {
  const std::optional<int> top_k = body["top_k"].integer(-1, kAnyCount);
  return {.temperature = body["temperature"].number(0, kMaxTemperature),
          .top_k = top_k == -1 ? 0 : top_k,
          .top_p = body["top_p"].number(0, 1),
          .min_p = body["min_p"].number(0, 1),
          .repeat_penalty =
              body.either("repeat_penalty", "repetition_penalty").number(1 / kMaxRepeatPenalty, kMaxRepeatPenalty),
          .penalty_length = body["repeat_last_n"].integer(0, kMaxPenaltyLength),
          .seed = read_seed(body["seed"])};
}

void check_bias_count(std::size_t count) {
  if (count <= kMaxBiases) return;
  throw FieldError("logit_bias", fmt::format("The request's replies would have more than {} logit biases between them. "
                                             "Send fewer, or ask for fewer replies.",
                                             kMaxBiases));
}

std::vector<std::pair<TokenId, float>> read_logit_bias(const Field& field, int vocabulary) {
  std::vector<std::pair<TokenId, float>> biases;
  if (!field.present()) return biases;
  for (const auto& [key, bias] : field.object().items()) {
    TokenId token = -1;
    const char* const last = std::to_address(key.end());
    if (std::from_chars(key.data(), last, token).ptr != last || token < 0 || token >= vocabulary) {
      throw FieldError(field.path(),
                       fmt::format("In the request, {} has the key {}. It must be a token id from 0 to {}.",
                                   field.path(), in_quotes(key), vocabulary - 1));
    }
    if (const auto value = Field(&bias, field.path() + "." + key).number(-kMaxBias, kMaxBias)) {
      biases.emplace_back(token, *value);
    }
  }
  return biases;
}

// An empty one would be everybody's.
std::string read_cache_salt(const Field& field) {
  if (field.present() && (field.string().empty() || field.string().size() > kMaxSaltBytes)) {
    field.reject(fmt::format("a secret of 1 to {} bytes", kMaxSaltBytes));
  }
  return text_or_empty(field);
}

}  // namespace

// Clients ask for "no limit" with any huge number.
std::optional<int> read_max_tokens(const Field& field) {
  if (field.present() && field.json().is_number() && field.json().get<double>() > kAnyCount) return kAnyCount;
  return field.integer(0, kAnyCount);
}

StopScanner read_stops(const Field& field) {
  std::vector<std::string> stops;
  for (const Field& stop : field.is_string() ? std::vector{field} : at_most(field, kMaxStops)) {
    stops.push_back(short_string(stop, kMaxStopBytes));
  }
  return StopScanner(std::move(stops));
}

Json take_field(RequestBody& body, std::string_view key) {
  return body[key].present() ? std::exchange(body.json()[key], nullptr) : Json();
}

void refuse_unless(const Field& field, std::string_view neutral) {
  if (!field.present() || field.json() == Json::parse(neutral)) return;
  field.reject(fmt::format("{}left out, since scoria does not implement it here",
                           neutral == "null" ? "" : fmt::format("{} or ", neutral)));
}

Task read_reply_fields(RequestBody& body, const Offer& offer) {
  for (const auto& [key, neutral] : kUnimplemented) refuse_unless(body[key], neutral);
  for (const std::string_view key : kHarmless) body[key];
  if (body["best_of"].integer(1, kMaxChoices) > read_choice_count(body)) refuse_unless(body["best_of"], "1");
  // Not one initializer: if a later part of that throws, GCC 12 and 14 destroy the structs nested in it twice.
  Task task;
  task.options.sampling = read_sampling(body);
  task.options.max_tokens = read_max_tokens(body.either("max_completion_tokens", "max_tokens"));
  task.options.ignore_eos = body["ignore_eos"].flag().value_or(false);
  task.reading.stops = read_stops(body["stop"]);
  task.steering.logit_bias = read_logit_bias(body["logit_bias"], offer.service.vocabulary());
  task.steering.presence_penalty = body["presence_penalty"].number(-kMaxPenalty, kMaxPenalty).value_or(0);
  task.steering.frequency_penalty = body["frequency_penalty"].number(-kMaxPenalty, kMaxPenalty).value_or(0);
  task.reuses_prefix = body["cache_prompt"].flag().value_or(true);
  task.cache_salt = read_cache_salt(body["cache_salt"]);
  return task;
}

int read_choice_count(RequestBody& body) {
  return body["n"].integer(1, kMaxChoices).value_or(1);
}

void add_choices(const Task& task, int count, std::vector<Task>& tasks) {
  check_bias_count(task.steering.logit_bias.size() * (tasks.size() + static_cast<std::size_t>(count)));
  // An odd step far from 1, so that choice 1 of a seed is not choice 0 of the next.
  constexpr std::uint64_t kSeedStep = 0x9E3779B97F4A7C15U;
  for (int choice = 0; choice < count; ++choice) {
    std::optional<std::uint64_t>& seed = tasks.emplace_back(task).options.sampling.seed;
    if (seed) *seed += kSeedStep * static_cast<std::uint64_t>(choice);
  }
}

}  // namespace scoria::server
