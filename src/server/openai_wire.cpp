#include "server/openai_wire.hpp"

#include "server/reply_fields.hpp"

namespace scoria::server {

Json timings_of(const ReplySummary& reply) {
  const int computed = reply.prompt_tokens - reply.cached_tokens;
  const auto rate = [](int tokens, double seconds) { return seconds > 0 ? tokens / seconds : 0; };
  const auto pace = [](int tokens, double seconds) { return tokens > 0 ? 1000 * seconds / tokens : 0; };
  return {{"cache_n", reply.cached_tokens},
          {"prompt_n", computed},
          {"prompt_ms", 1000 * reply.prompt_seconds},
          {"prompt_per_token_ms", pace(computed, reply.prompt_seconds)},
          {"prompt_per_second", rate(computed, reply.prompt_seconds)},
          {"predicted_n", reply.generated_tokens},
          {"predicted_ms", 1000 * reply.generation_seconds},
          {"predicted_per_token_ms", pace(reply.generated_tokens - 1, reply.generation_seconds)},
          {"predicted_per_second", rate(reply.generated_tokens - 1, reply.generation_seconds)}};
}

OpenAiWire::OpenAiWire(Names names, RequestBody& body, const Offer& offer)
    : names_(names),
      id_(make_id(names.id_prefix)),
      model_(offer.name),
      choices_(static_cast<std::size_t>(read_choice_count(body))) {
  if (const Field options = body["stream_options"]; options.present()) {
    streams_usage_ = options["include_usage"].flag().value_or(false);
  }
}

Json OpenAiWire::whole(std::span<const Portion> replies) {
  Json all = envelope(names_.whole);
  for (std::size_t reply = 0; reply < replies.size(); ++reply) {
    all["choices"].push_back(numbered_choice(reply, replies[reply], false));
  }
  add_totals(replies, all);
  return all;
}

std::string OpenAiWire::stream(std::size_t reply, const Portion& portion) {
  Json chunk = envelope(names_.chunk);
  chunk["choices"].push_back(numbered_choice(reply, portion, true));
  if (streams_usage_) chunk["usage"] = nullptr;
  if (portion.finish && !streams_usage_) chunk["timings"] = timings_of(*portion.finish);
  return server_sent_event(json_text(chunk));
}

std::string OpenAiWire::end_stream(std::span<const Portion> last_portions) {
  if (!streams_usage_) return server_sent_event("[DONE]");
  Json chunk = envelope(names_.chunk);
  add_totals(last_portions, chunk);
  return server_sent_event(json_text(chunk)) + server_sent_event("[DONE]");
}

std::string OpenAiWire::fail_stream(const HttpError& error) {
  return server_sent_event(error.body());
}

Json OpenAiWire::finish_reason(const Portion& portion, bool called_tools) {
  if (!portion.finish) return nullptr;
  if (portion.finish->reason == FinishReason::length) return "length";
  return called_tools ? "tool_calls" : "stop";
}

Json OpenAiWire::envelope(std::string_view object) const {
  return {{"id", id_}, {"object", object}, {"created", created_}, {"model", model_}, {"choices", Json::array()}};
}

Json OpenAiWire::numbered_choice(std::size_t reply, const Portion& portion, bool streams) {
  Json numbered{{"index", reply}};
  numbered.update(choice(reply, portion, streams));
  return numbered;
}

// A prompt counts once, however many choices it has. The timings are the first reply's.
void OpenAiWire::add_totals(std::span<const Portion> replies, Json& envelope) const {
  std::int64_t prompt = 0;
  std::int64_t cached = 0;
  std::int64_t generated = 0;
  for (std::size_t reply = 0; reply < replies.size(); ++reply) {
    const ReplySummary& summary = *replies[reply].finish;
    generated += summary.generated_tokens;
    if (reply % choices_ != 0) continue;
    prompt += summary.prompt_tokens;
    cached += summary.cached_tokens;
  }
  envelope["usage"] = {{"prompt_tokens", prompt},
                       {"completion_tokens", generated},
                       {"total_tokens", prompt + generated},
                       {"prompt_tokens_details", {{"cached_tokens", cached}}}};
  envelope["timings"] = timings_of(*replies.front().finish);
}

}  // namespace scoria::server
