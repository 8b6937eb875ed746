// POST /completion and POST /infill, as llama.cpp's server has them.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "server/editors/infill_prompt.hpp"
#include "server/editors/sampler_chain.hpp"
#include "server/openai_wire.hpp"
#include "server/reply_fields.hpp"
#include "server/routes.hpp"
#include "text/reply/reply_grammar.hpp"

namespace scoria::server {
namespace {

using Step = SamplerChain::Step;

constexpr std::size_t kMaxListed = 64;  // samplers, or response fields
constexpr std::size_t kMaxExcerpts = 1024;

constexpr auto kSteps = std::to_array<std::pair<std::string_view, Step>>({
    {"top_k", Step::top_k},
    {"top_p", Step::top_p},
    {"min_p", Step::min_p},
    {"temperature", Step::temperature},
    {"infill", Step::infill},
});
// They do nothing, since any setting that would turn them on is refused.
constexpr auto kIdleSteps = std::to_array<std::string_view>({"dry", "top_n_sigma", "typ_p", "xtc"});

class LlamaCppWire final : public Wire {
 public:
  LlamaCppWire(RequestBody& body, const Offer& offer, bool truncated) : model_(offer.name), truncated_(truncated) {
    for (const Field& path : at_most(body["response_fields"], kMaxListed)) wanted_.push_back(path.string());
  }

  Json whole(std::span<const Portion> replies) override { return last_piece(replies.front()); }

  std::string stream(std::size_t /*reply*/, const Portion& portion) override {
    return server_sent_event(json_text(
        portion.finish ? last_piece(portion) : Json{{"index", 0}, {"content", portion.text}, {"stop", false}}));
  }

  std::string end_stream(std::span<const Portion> /*last_portions*/) override { return {}; }
  std::string fail_stream(const HttpError& error) override { return server_sent_event(error.body()); }

 private:
  Json last_piece(const Portion& portion) const {
    const ReplySummary& summary = *portion.finish;
    const char* stop_type = portion.stop_string.empty() ? "eos" : "word";
    Json all{{"index", 0},
             {"content", portion.text},
             {"stop", true},
             {"model", model_},
             {"stop_type", summary.reason == FinishReason::length ? "limit" : stop_type},
             {"stopping_word", portion.stop_string},
             {"truncated", truncated_},
             {"tokens_evaluated", summary.prompt_tokens},
             {"tokens_predicted", summary.generated_tokens},
             {"tokens_cached", summary.prompt_tokens + std::max(0, summary.generated_tokens - 1)},
             {"timings", timings_of(summary)}};
    if (wanted_.empty()) return all;
    Json chosen = Json::object();
    for (const auto& [key, value] : all.items()) choose(key, value, chosen);
    for (const auto& [key, value] : all["timings"].items()) choose("timings/" + key, value, chosen);
    return chosen;
  }

  void choose(const std::string& path, const Json& value, Json& chosen) const {
    if (std::ranges::count(wanted_, path) > 0) chosen[path] = value;
  }

  std::string model_;
  bool truncated_;
  std::vector<std::string> wanted_;
};

// What the list leaves out is off, and what the request leaves unset has llama.cpp's default.
void read_samplers(const Field& field, const Service& service, Task& task) {
  SamplingOptions& sampling = task.options.sampling;
  SamplerChain chain{.top_k = sampling.top_k.value_or(40),
                     .top_p = sampling.top_p.value_or(0.95F),
                     .min_p = sampling.min_p.value_or(0.05F),
                     .temperature = sampling.temperature.value_or(0.8F),
                     .tokenizer = service.text().tokenizer(),
                     .ends = service.text().settings().eos_ids};
  chain.ends.insert(chain.ends.end(), task.reading.end_tokens.begin(), task.reading.end_tokens.end());
  std::erase_if(chain.ends, [&](TokenId id) { return id < 0 || id >= service.vocabulary(); });
  bool penalizes = false;
  for (const Field& name : at_most(field, kMaxListed)) {
    if (std::ranges::count(kIdleSteps, name.string()) > 0) continue;
    if (name.string() == "penalties") {
      if (!chain.steps.empty()) name.reject("the first of the samplers");
      if (sampling.repeat_penalty.value_or(1) != 1) field.reject("left out beside a repeat_penalty");
      penalizes = true;
      continue;
    }
    const auto* step = std::ranges::find_if(kSteps, [&](const auto& known) { return known.first == name.string(); });
    if (step == kSteps.end()) name.reject("one of penalties, top_k, top_p, min_p, temperature, infill");
    if (std::ranges::count(chain.steps, step->second) > 0) name.reject("listed only once");
    const bool has_few_tokens = std::ranges::count(chain.steps, Step::top_k) > 0 && chain.top_k > 0 &&
                                chain.top_k <= SamplerChain::kMaxInfillTokens;
    if (step->second == Step::infill && (!has_few_tokens || task.grammar)) {
      name.reject(fmt::format("after a top_k of 1 to {}, and without a json_schema", SamplerChain::kMaxInfillTokens));
    }
    chain.steps.push_back(step->second);
  }
  if (!penalizes) task.steering.presence_penalty = task.steering.frequency_penalty = 0;
  sampling = {.temperature = 1, .top_k = 0, .top_p = 1, .min_p = 0, .repeat_penalty = 1, .seed = sampling.seed};
  task.steering.reshape = std::move(chain);
}

// The fields that both routes have.
class CompletionReader {
 public:
  CompletionReader(RequestBody& body, const Offer& offer)
      : body_(body), offer_(offer), samplers_(take_field(body, "samplers")) {
    refuse_unless(body["n"], "1");
    refuse_unless(body["min_keep"], "0");
    for (const char* key : {"return_tokens", "return_progress", "timings_per_token"}) refuse_unless(body[key], "false");
    // They concern llama.cpp's cache and slots, and it does nothing with the last one either.
    for (const char* key : {"id_slot", "n_keep", "n_cache_reuse", "t_max_prompt_ms"}) body[key];

    const Json count = take_field(body, "n_predict");
    const Json schema = take_field(body, "json_schema");
    const Json milliseconds = take_field(body, "t_max_predict_ms");
    task_ = read_reply_fields(body, offer);
    if (!count.is_null() && count != -1) task_.options.max_tokens = read_max_tokens({&count, "n_predict"});
    if (!schema.is_null()) {
      if (task_.options.ignore_eos) body["ignore_eos"].reject("false beside a json_schema");
      const auto object = std::make_shared<const Json>(Field(&schema, "json_schema").object());
      task_.grammar = reply_grammar({}, {}, {.answer_schema = object});
    }
    task_.reading.position = TextPosition::continuation;
    task_.reading.lines = {body["n_indent"].integer(0, kAnyCount).value_or(0),
                           Field(&milliseconds, "t_max_predict_ms").integer(-1, kAnyCount).value_or(0) / 1000.0};
  }

  std::optional<int> max_tokens() const { return task_.options.max_tokens; }

  Generation generation(FittedPrompt prompt) && {
    task_.prompt = std::move(prompt.tokens);
    task_.reading.end_tokens = ends_of_gap(task_, offer_.service);
    if (!samplers_.is_null()) read_samplers({&samplers_, "samplers"}, offer_.service, task_);
    return {.tasks = {std::move(task_)},
            .wire = std::make_unique<LlamaCppWire>(body_, offer_, prompt.truncated),
            .streams = body_["stream"].flag().value_or(false)};
  }

 private:
  RequestBody& body_;
  const Offer& offer_;
  Json samplers_;
  Task task_;
};

}  // namespace

Generation llama_cpp_completion(RequestBody& body, const Offer& offer) {
  CompletionReader reader(body, offer);
  const Service& service = offer.service;
  const Field prompt = body["prompt"];
  if (!prompt.is_array())
    return std::move(reader).generation({service.text().encode_text(prompt.string(), service.context())});
  return std::move(reader).generation({read_tokens(prompt, service.vocabulary())});
}

Generation llama_cpp_infill(RequestBody& body, const Offer& offer) {
  CompletionReader reader(body, offer);
  EditorView view{.prefix = body["input_prefix"].string() + text_or_empty(body["prompt"]),
                  .suffix = body["input_suffix"].string()};
  for (const Field& excerpt : at_most(body["input_extra"], kMaxExcerpts)) {
    view.excerpts.push_back({text_or_empty(excerpt["filename"]), excerpt["text"].string()});
  }
  FittedPrompt prompt = fit_infill_prompt(view, reader.max_tokens(), offer.service);
  return std::move(reader).generation(std::move(prompt));
}

}  // namespace scoria::server
